"use strict";
// Writes dates in the few locales of `date-patterns.js`, in UTC. What could come out otherwise than in Node is refused.

const { LOCALES } = require("./date-patterns.js");
const {
  allowOnly,
  checkMatcher,
  choice,
  count,
  readLocales,
  readOptions,
  unsupported,
} = require("./locale-options.js");

/**
 * @typedef {import("./date-patterns.js").Locale} Locale
 * @typedef {Record<string, string | undefined>} Fields
 * @typedef {(date: Date) => string} Writer
 */

const NUMBERS = ["numeric", "2-digit"];
const NAMES = ["long", "short", "narrow"];
const STYLES = ["full", "long", "medium", "short"];
const DATE_FIELDS = ["weekday", "year", "month", "day"];
const TIME_FIELDS = ["hour", "minute", "second", "fractionalSecondDigits"];
const DEFAULT_DATE = { year: "numeric", month: "numeric", day: "numeric" };
const DEFAULT_TIME = { hour: "numeric", minute: "numeric", second: "numeric" };

/** @type {Record<string, Fields>} */
const DATE_STYLES = {
  full: { ...DEFAULT_DATE, weekday: "long", month: "long" },
  long: { ...DEFAULT_DATE, month: "long" },
  medium: { ...DEFAULT_DATE, month: "short" },
  short: DEFAULT_DATE,
};
/** @type {Record<string, Fields>} */
const TIME_STYLES = {
  full: { ...DEFAULT_TIME, timeZoneName: "long" },
  long: { ...DEFAULT_TIME, timeZoneName: "short" },
  medium: DEFAULT_TIME,
  short: { hour: "numeric", minute: "numeric" },
};

/** @type {(value: number, isPadded: boolean) => string} */
const digits = (value, isPadded) => (isPadded ? String(value % 100).padStart(2, "0") : String(value));

/** @type {(form: string, long: string, short: string) => string} */
const named = (form, long, short) => (form === "long" ? long : form === "short" ? short : long[0].toUpperCase());

/** @param {Fields} fields */
function refuse(fields) {
  const asked = Object.entries(fields).flatMap(([name, form]) => (form ? `${name}: ${form}` : []));
  const instead = "Format the parts one at a time, or take them from toISOString()";
  return unsupported(`a date format in this locale with { ${asked.join(", ")} }`, instead);
}

/** @type {(locale: Locale, fields: Fields, isShortStyle: boolean) => Writer} */
function dayWriter(locale, fields, isShortStyle) {
  const { weekday = "", year, month = "", day } = fields;
  const key = (weekday && "w") + (year ? "y" : "") + (month && (NAMES.includes(month) ? "n" : "m")) + (day ? "d" : "");
  const pattern = isShortStyle ? locale.shortStyle : locale.dates[key];
  if (!pattern) throw refuse(fields);
  // Asking for two digits in only one of month and day turns off the padding, unless there is a weekday.
  const letters = [...(day && month !== day && !weekday ? pattern.toLowerCase() : pattern)];
  return (date) => {
    const [index, weekdayIndex, fullYear] = [date.getUTCMonth(), date.getUTCDay(), date.getUTCFullYear()];
    /** @param {string} letter */
    const fill = (letter) => {
      if (letter === "w") return named(weekday, locale.weekdays[weekdayIndex], locale.shortWeekdays[weekdayIndex]);
      if (letter === "n") return named(month, locale.months[index], locale.shortMonths[index]);
      if (letter === "m" || letter === "M") return digits(index + 1, letter === "M" || month === "2-digit");
      if (letter === "d" || letter === "D") return digits(date.getUTCDate(), letter === "D" || day === "2-digit");
      if (letter !== "y" && letter !== "Y") return letter;
      // The year before 1 is 1 BC.
      return digits(fullYear > 0 ? fullYear : 1 - fullYear, letter === "Y" || year === "2-digit");
    };
    return letters.map(fill).join("");
  };
}

/** @type {(locale: Locale, fields: Fields, cycle: string, isStyle: boolean) => Writer} */
function clockWriter(locale, fields, cycle, isStyle) {
  const { hour, minute, second, fractionalSecondDigits: places } = fields;
  const hasHalves = cycle === "h11" || cycle === "h12";
  const hasGap = (hour && second && !minute) || (places && !(minute && second));
  if (hasGap || (hour && !minute && fields.timeZoneName && !hasHalves)) throw refuse(fields);
  // Where the clock has 24 hours by custom, the hour is padded unasked only close to a stock format.
  const changes = Number(minute === "2-digit") + Number(second === "2-digit") + Number(cycle === "h24");
  const isStock = !minute || (fields.timeZoneName ? !second : changes < (second ? 2 : 1));
  const isHourPadded = hour === "2-digit" || (locale.hasHalves ? !hasHalves : isStyle || (isStock && !hasHalves));
  const length = hasHalves ? 12 : 24;
  return (date) => {
    const hours = date.getUTCHours() % length || (cycle === "h12" || cycle === "h24" ? length : 0);
    const parts = [];
    if (hour) parts.push(digits(hours, isHourPadded));
    if (minute) parts.push(digits(date.getUTCMinutes(), Boolean(hour || second)));
    if (second) parts.push(digits(date.getUTCSeconds(), Boolean(minute)));
    const fraction = places ? locale.point + String(1000 + date.getUTCMilliseconds()).slice(1, 1 + Number(places)) : "";
    const half = hour && hasHalves ? " " + locale.halves[date.getUTCHours() < 12 ? 0 : 1] : "";
    return parts.join(":") + fraction + half;
  };
}

/**
 * @param {import("./locale-options.js").Options} options
 * @returns {Fields}
 */
function readFields(options) {
  allowOnly(options, "era");
  allowOnly(options, "dayPeriod");
  allowOnly(options, "timeZoneName", "short", "long");
  return {
    weekday: choice(options, "weekday", NAMES),
    year: choice(options, "year", NUMBERS),
    month: choice(options, "month", [...NUMBERS, ...NAMES]),
    day: choice(options, "day", NUMBERS),
    hour: choice(options, "hour", NUMBERS),
    minute: choice(options, "minute", NUMBERS),
    second: choice(options, "second", NUMBERS),
    fractionalSecondDigits: count(options, "fractionalSecondDigits", 1, 3)?.toString(),
    timeZoneName: choice(options, "timeZoneName", NAMES),
  };
}

/**
 * @param {unknown} locales
 * @param {unknown} given
 * @param {string[]} wanted
 * @param {Fields} defaults What is shown when the options ask for none of `wanted`.
 * @returns {Writer}
 */
function dateFormatter(locales, given, wanted = [...DATE_FIELDS, ...TIME_FIELDS], defaults = DEFAULT_DATE) {
  const options = readOptions(given);
  if (options.dateStyle !== undefined && !wanted.includes("day"))
    throw new TypeError("for dateStyle, use toLocaleString");
  if (options.timeStyle !== undefined && !wanted.includes("hour"))
    throw new TypeError("for timeStyle, use toLocaleString");
  const tag = readLocales(locales)[0] ?? "default";
  const locale = LOCALES.get(tag);
  if (!locale) throw unsupported(`dates in the locale ${tag}`, "Use en-US, en-GB, en-CA, sv-SE or toISOString()");
  checkMatcher(options);
  allowOnly(options, "calendar", "gregory");
  allowOnly(options, "numberingSystem", "latn");
  allowOnly(options, "formatMatcher", "best fit", "basic");
  const { timeZone = "UTC", hour12 } = options;
  if (!["UTC", "GMT", "ETC/UTC"].includes(`${timeZone}`.toUpperCase())) {
    throw unsupported(`the time zone ${timeZone}`, "Add its offset to the time, and use UTC");
  }
  const hourCycle = choice(options, "hourCycle", ["h11", "h12", "h23", "h24"]);
  // `hour12` keeps the locale's way of counting, from 1 or from 0, so midnight in en-US becomes 24:00.
  const cycles = locale.hasHalves ? ["h12", "h24"] : ["h11", "h23"];
  const cycle = hour12 !== undefined ? cycles[hour12 ? 0 : 1] : (hourCycle ?? (locale.hasHalves ? "h12" : "h23"));

  const fields = readFields(options);
  /** @param {string[]} names */
  const asksFor = (names) => names.some((name) => fields[name]);
  const dateStyle = choice(options, "dateStyle", STYLES);
  const timeStyle = choice(options, "timeStyle", STYLES);
  if (dateStyle || timeStyle) {
    if (asksFor(Object.keys(fields))) throw new TypeError("dateStyle and timeStyle cannot be used with single fields");
    Object.assign(fields, DATE_STYLES[dateStyle ?? ""], TIME_STYLES[timeStyle ?? ""]);
  } else if (!asksFor(wanted)) {
    Object.assign(fields, defaults);
  }

  const writeDay = asksFor(DATE_FIELDS) && dayWriter(locale, fields, dateStyle === "short");
  const writeClock = asksFor(TIME_FIELDS) && clockWriter(locale, fields, cycle, Boolean(timeStyle));
  // A weekday alone joins the time in too many ways.
  if (writeClock && fields.weekday && !fields.day) throw refuse(fields);
  const zone = fields.timeZoneName && (fields.timeZoneName === "long" ? locale.zoneInFull : "UTC");
  const joint = fields.month === "long" ? locale.beforeTimeInFull : locale.beforeTime;
  return (date) => {
    if (Number.isNaN(date.getTime())) throw new RangeError("Invalid time value");
    const time = [writeClock && writeClock(date), zone].filter(Boolean).join(" ");
    return [writeDay && writeDay(date), time].filter(Boolean).join(joint);
  };
}

/** @type {(wanted: string[], defaults: Fields) => (date: Date, locales?: unknown, options?: unknown) => string} */
function method(wanted, defaults) {
  /** @type {Writer | undefined} */
  let plain;
  return (date, locales, options) => {
    if (Number.isNaN(Date.prototype.getTime.call(date))) return "Invalid Date";
    if (locales !== undefined || options !== undefined) return dateFormatter(locales, options, wanted, defaults)(date);
    return (plain ??= dateFormatter(locales, options, wanted, defaults))(date);
  };
}

exports.formatDate = method(DATE_FIELDS, DEFAULT_DATE);
exports.formatTime = method(TIME_FIELDS, DEFAULT_TIME);
exports.formatDateAndTime = method([...DATE_FIELDS, ...TIME_FIELDS], { ...DEFAULT_DATE, ...DEFAULT_TIME });
/** @type {(date: Date, options?: unknown) => string} */
exports.formatAny = (date, options) => dateFormatter(undefined, options)(date);
exports.dateFormatter = dateFormatter;
