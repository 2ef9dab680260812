"use strict";
// Reading the dates that Boa refuses, and writing dates as en-US does. A cell's time zone is UTC.

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
/** @type {Record<string, number>} */
const ZONE_HOURS = {
  z: 0,
  ut: 0,
  utc: 0,
  gmt: 0,
  edt: -4,
  est: -5,
  cdt: -5,
  cst: -6,
  mdt: -6,
  mst: -7,
  pdt: -7,
  pst: -8,
};

const TIME = /(?:t|\b)(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(?:\s*([ap])m\b)?/;
const ZONE = /(?:\b(z|utc?|gmt|[ecmp][sd]t)\b\s*)?(?:([+-])(\d\d?):?(\d\d)?\b)?/g;

/**
 * The year, the month from 0 and the day, from a text with no time in it.
 * @param {string} text
 * @returns {number[] | undefined}
 */
function readDay(text) {
  const abbreviates = (/** @type {string} */ word) => (/** @type {string} */ name) =>
    word.length >= 3 && name.toLowerCase().startsWith(word);
  const words = (text.match(/[a-z]+/g) ?? []).filter((word) => word !== "at" && !WEEKDAYS.some(abbreviates(word)));
  const digits = text.match(/\d+/g) ?? [];
  const [first, second, third] = digits.map(Number);
  const isYearFirst = (digits[0]?.length ?? 0) > 2;
  const fullYear = (/** @type {number} */ year) => (year < 50 ? year + 2000 : year < 100 ? year + 1900 : year);
  if (words.length === 0 && digits.length === 3) {
    return isYearFirst ? [first, second - 1, third] : [fullYear(third), first - 1, second];
  }
  if (words.length !== 1 || digits.length > 2 || (digits.length < 2 && !isYearFirst)) return undefined;
  const month = MONTHS.findIndex(abbreviates(words[0]));
  return isYearFirst ? [first, month, second ?? 1] : [fullYear(second), month, first];
}

/** @type {(text: string) => number} */
exports.parse = (text) => {
  const plain = text.toLowerCase().replace(/\(.*\)/g, "");
  const time = TIME.exec(plain);
  const [, hours = "0", minutes = "0", seconds = "0", fraction = "", half] = time ?? [];
  const before = time ? plain.slice(0, time.index) : plain.replace(/\b(utc|gmt)\s*$/g, "");

  // The year may follow the time, as in git's dates, so the zone is picked out of whatever does.
  let offset = 0;
  const after = plain
    .slice(time ? time.index + time[0].length : plain.length)
    .replace(ZONE, (zone, name, sign, h, m = 0) => {
      if (zone) offset = sign ? Number(sign + "1") * (60 * h + Number(m)) : 60 * ZONE_HOURS[name];
      return "";
    });

  const [year, month, day] = readDay(`${before} ${after}`) ?? [];
  const hour = half ? (Number(hours) % 12) + (half === "p" ? 12 : 0) : Number(hours);
  const isValid = month >= 0 && month < 12 && day >= 1 && day <= 31 && Number(hours) <= (half ? 12 : 24);
  if (!isValid || Number(minutes) > 59 || Number(seconds) > 59) return NaN;
  return Date.UTC(
    year,
    month,
    day,
    hour,
    Number(minutes) - offset,
    Number(seconds),
    Number(fraction.padEnd(3, "0").slice(0, 3)),
  );
};

/** @typedef {Intl.DateTimeFormatOptions} Options */

/** @type {Record<string, Options>} */
const DATE_STYLES = {
  full: { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  long: { year: "numeric", month: "long", day: "numeric" },
  medium: { year: "numeric", month: "short", day: "numeric" },
  short: { year: "2-digit", month: "numeric", day: "numeric" },
};
/** @type {Options} */
const DEFAULT_DATE = { year: "numeric", month: "numeric", day: "numeric" };
/** @type {Options} */
const DEFAULT_TIME = { hour: "numeric", minute: "numeric", second: "numeric" };

/** @type {(value: number, form?: string) => string | undefined} */
const number = (value, form) => form && (form === "2-digit" ? String(value % 100).padStart(2, "0") : String(value));
/** @type {(word: string, form?: string) => string | undefined} */
const name = (word, form) => form && word.slice(0, form === "narrow" ? 1 : form === "short" ? 3 : undefined);
/** @type {(separator: string, ...parts: unknown[]) => string} */
const join = (separator, ...parts) => parts.filter(Boolean).join(separator);

/** @type {(date: Date, options: Options) => string} */
function writeDate(date, options) {
  const [day, year] = [number(date.getUTCDate(), options.day), number(date.getUTCFullYear(), options.year)];
  const monthAndDay = ["long", "short", "narrow"].includes(options.month ?? "")
    ? join(day ? ", " : " ", join(" ", name(MONTHS[date.getUTCMonth()], options.month), day), year)
    : join("/", number(date.getUTCMonth() + 1, options.month), day, year);
  return join(", ", name(WEEKDAYS[date.getUTCDay()], options.weekday), monthAndDay);
}

/** @type {(date: Date, options: Options) => string} */
function writeTime(date, { hour, minute, second, hour12, hourCycle }) {
  const hasHalves = hour12 ?? hourCycle !== "h23";
  const hours = hasHalves ? number(date.getUTCHours() % 12 || 12, hour) : number(date.getUTCHours(), hour && "2-digit");
  const clock = join(
    ":",
    hours,
    number(date.getUTCMinutes(), minute && "2-digit"),
    number(date.getUTCSeconds(), second && "2-digit"),
  );
  return join(" ", clock, hour && hasHalves && (date.getUTCHours() < 12 ? "AM" : "PM"));
}

/**
 * @param {Options} defaults What is shown when the options ask for none of `wanted`.
 * @param {(keyof Options)[]} wanted
 * @returns {(date: Date, locales?: unknown, options?: Options) => string}
 */
const formatter =
  (defaults, wanted) =>
  (date, _locales, given = {}) => {
    if (Number.isNaN(date.getTime())) return "Invalid Date";
    if (!["UTC", "GMT", "ETC/UTC"].includes(given.timeZone?.toUpperCase() ?? "UTC")) {
      throw new RangeError(`a cell knows only the time zone UTC, not ${given.timeZone}`);
    }
    const timeStyle = given.timeStyle && {
      ...DEFAULT_TIME,
      second: given.timeStyle === "short" ? undefined : DEFAULT_TIME.second,
    };
    const asked = { ...given, ...DATE_STYLES[given.dateStyle ?? ""], ...timeStyle };
    const options = wanted.some((field) => asked[field]) ? asked : { ...asked, ...defaults };
    const text = join(options.month === "long" ? " at " : ", ", writeDate(date, options), writeTime(date, options));
    return join(" ", text, (options.timeZoneName || given.timeStyle === "long" || given.timeStyle === "full") && "UTC");
  };

/** @type {(keyof Options)[]} */
const DATE_FIELDS = ["weekday", "year", "month", "day"];
/** @type {(keyof Options)[]} */
const TIME_FIELDS = ["hour", "minute", "second"];

exports.formatDate = formatter(DEFAULT_DATE, DATE_FIELDS);
exports.formatTime = formatter(DEFAULT_TIME, TIME_FIELDS);
exports.formatDateAndTime = formatter({ ...DEFAULT_DATE, ...DEFAULT_TIME }, [...DATE_FIELDS, ...TIME_FIELDS]);
/** @type {(date: Date, options?: Options) => string} */
exports.formatAny = (date, options) =>
  formatter(DEFAULT_DATE, [...DATE_FIELDS, ...TIME_FIELDS])(date, undefined, options);
