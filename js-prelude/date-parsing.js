"use strict";
// Reads a date as V8 does: as ISO 8601 as far as that goes, and from there on by loose rules that take nearly
// anything. A cell's time zone is UTC, so a time without a zone needs no shift.

const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const ZONE_HOURS = new Map(
  Object.entries({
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
  }),
);

const ISO =
  /^(\d{4}|[+-]\d{6})(?:-(\d\d)(?:-(\d\d))?)?(?:T(\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(?:Z|([+-])(\d\d):?(\d\d))?)?$/i;
/** As much of an ISO day as is valid. A dash after the year or the month goes with it. */
const ISO_START = /^(\d{4}|[+-]\d{6})(?!\d)(?:-(?:(0[1-9]|1[0-2])(?!\d)(?:-(?:(0[1-9]|[12]\d|3[01])(?!\d))?)?)?)?/;
/** A word is made of anything from "A" up that is not a blank. */
const TOKEN = /\d+|(?:[^\0-@\s]|[\u2028\u2029])+|[^]/g;

/** @type {(value: number, least: number, most: number) => boolean} */
const within = (value, least, most) => value >= least && value <= most;
/** @param {string} token */
const isNumber = (token) => token >= "0" && token < ":";
/** @param {string} token */
const isSign = (token) => token === "+" || token === "-";
/** @param {string} token */
const isBlank = (token) => token.trim() === "" && (token < "\u2028" || token >= "\u202a");

/**
 * Only nine digits count, after any zeros.
 * @param {string} digits
 */
const toNumber = (digits) => Number(digits.length > 9 ? digits.replace(/^0+/, "").slice(0, 9) : digits);

/** @param {string} digits What follows the point. */
const toMilliseconds = (digits) => Math.floor((toNumber(digits) * 1000) / 10 ** Math.min(digits.length, 9));

/**
 * A day past the end of its month runs on into the next.
 * @type {(year: number, month: number, day: number, clock: number[], offsetSeconds: number) => number}
 */
function toTime(year, month, day, clock, offsetSeconds) {
  const hour = clock[0] ?? 0;
  const minute = clock[1] ?? 0;
  const second = clock[2] ?? 0;
  const millisecond = clock[3] ?? 0;
  const isOnTheClock = hour < 24 && minute < 60 && second < 60 && millisecond < 1000;
  const isMidnight = hour === 24 && minute + second + millisecond === 0;
  if (!within(month, 1, 12) || !within(day, 1, 31) || !(isOnTheClock || isMidnight)) return NaN;
  // The calendar repeats every 400 years, and `Date.UTC` would take a year below 100 for one in the 1900s.
  const cycles = Math.floor(year / 400) - 5;
  const midnight = Date.UTC(year - 400 * cycles, month - 1, day) + cycles * 146097 * 864e5;
  const time = midnight + ((hour * 60 + minute) * 60 + second - offsetSeconds) * 1000 + millisecond;
  return Math.abs(time) <= 864e13 ? time : NaN;
}

/** @param {RegExpExecArray} parts */
function readIso(parts) {
  const fraction = parts[7] ?? "0";
  const clock = [+(parts[4] ?? 0), +(parts[5] ?? 0), +(parts[6] ?? 0), toMilliseconds(fraction)];
  if ((clock[0] === 24 && +fraction > 0) || +parts[9] > 23 || +parts[10] > 59) return NaN;
  const offset = parts[8] ? (parts[8] === "-" ? -60 : 60) * (60 * +parts[9] + +parts[10]) : 0;
  return toTime(+parts[1], +(parts[2] ?? 1), +(parts[3] ?? 1), clock, offset);
}

/**
 * Numbers, words and single marks. A remark in parentheses becomes one "(".
 * @param {string} text
 */
function tokenize(text) {
  const tokens = [];
  let depth = 0;
  for (const token of text.match(TOKEN) ?? []) {
    if (depth === 0) tokens.push(token);
    if (token === "(") depth++;
    else if (token === ")" && depth > 0) depth--;
  }
  return tokens;
}

/** Sorts each token into the day, the clock or the zone. A method gives false if the text cannot be a date. */
class LooseReader {
  /**
   * @param {string[]} tokens
   * @param {number[]} day The numbers of the day that are read already.
   */
  constructor(tokens, day) {
    this.tokens = tokens;
    this.at = 0;
    this.day = day;
    this.hasNumber = day.length > 0;
    this.namedMonth = 0;
    /** @type {number[]} */
    this.clock = [];
    this.half = "";
    /** @type {{sign: number, hours: number, minutes?: number} | undefined} */
    this.zone = undefined;
  }

  peek() {
    return this.tokens[this.at] ?? "";
  }

  /** @param {string} mark */
  skip(mark) {
    return this.peek() === mark && ++this.at > 0;
  }

  /** @param {number} value */
  continuesClock(value) {
    return within(this.clock.length, 1, 3) && value < (this.clock.length === 3 ? 1000 : 60);
  }

  /** @param {number[]} values */
  finishClock(...values) {
    this.clock = this.clock.concat(values, 0, 0).slice(0, 4);
  }

  /** @param {number} value */
  number(value) {
    this.hasNumber = true;
    if (this.skip(":")) {
      if (this.skip(":")) return this.clock.push(value, 0) === 2;
      this.skip(".");
      return this.clock.push(value) <= 4;
    }
    if (this.skip(".") && this.continuesClock(value)) {
      if (!isNumber(this.peek())) return false;
      this.finishClock(value, toMilliseconds(this.tokens[this.at++]));
    } else if (this.zone && this.zone.minutes === undefined && value < 60) {
      this.zone.minutes = value;
    } else if (this.continuesClock(value)) {
      this.finishClock(value);
      const next = this.peek();
      return isBlank(next) || isSign(next) || next === "z" || next === "Z";
    } else {
      this.skip("-");
      return this.day.push(value) <= 3;
    }
    return true;
  }

  /** @param {string} word In lower case. */
  word(word) {
    const month = MONTHS.indexOf(word.slice(0, 3)) + 1;
    const hours = ZONE_HOURS.get(word);
    if ((word === "am" || word === "pm") && this.clock.length > 0) {
      this.half = word;
    } else if (month > 0) {
      this.namedMonth = month;
      this.skip("-");
    } else if (hours !== undefined && this.hasNumber) {
      this.zone = { sign: -1, hours: -hours, minutes: 0 };
    } else {
      // Any other word may only come first, and apart from the numbers.
      return !this.hasNumber && !isNumber(this.peek());
    }
    return true;
  }

  /** @param {string} mark */
  sign(mark) {
    const isAfterUtc = this.zone?.hours === 0 && this.zone.minutes === 0;
    if (!isAfterUtc && this.clock.length === 0) return !this.hasNumber;
    const digits = isNumber(this.peek()) ? this.tokens[this.at++] : "";
    const value = toNumber(digits);
    const sign = mark === "-" ? -1 : 1;
    if (this.peek() === ":") this.zone = { sign, hours: value };
    else if (within(digits.length, 1, 2)) this.zone = { sign, hours: value, minutes: 0 };
    else if (within(digits.length, 3, 4)) this.zone = { sign, hours: Math.floor(value / 100), minutes: value % 100 };
    else return false;
    return true;
  }

  /** @param {string} token */
  take(token) {
    if (isNumber(token)) return this.number(toNumber(token));
    if (isSign(token)) return this.sign(token);
    if (token >= "A" && !isBlank(token)) return this.word(token.toLowerCase());
    return token !== ")" || !this.hasNumber;
  }

  read() {
    while (this.at < this.tokens.length) if (!this.take(this.tokens[this.at++])) return NaN;
    const { day, clock, half, zone, namedMonth } = this;
    if (day.length === 0 || (half && clock[0] > 12)) return NaN;
    if (half) clock[0] = (clock[0] % 12) + (half === "pm" ? 12 : 0);
    // V8 counts the offset in 32 bits.
    const offset = zone ? (zone.hours * 3600 + (zone.minutes ?? 0) * 60) % 2 ** 32 : 0;
    if (offset >= 2 ** 31) return NaN;

    // What is left out is 1, which is why "May 5" falls in 2001.
    const [a, b, c] = day.concat(1, 1);
    const yearFirst = namedMonth ? [a, namedMonth, b] : [a, b, c];
    const yearLast = namedMonth ? [b, namedMonth, a] : [c, a, b];
    const [year, month, date] = within(a, 1, 31) ? yearLast : yearFirst;
    const century = within(year, 0, 49) ? 2000 : within(year, 50, 99) ? 1900 : 0;
    return toTime(year + century, month, date, clock, offset * (zone?.sign ?? 1));
  }
}

/** @type {(text: string) => number} */
exports.parse = (text) => {
  const iso = ISO.exec(text);
  const time = iso && iso[1] !== "-000000" ? readIso(iso) : NaN;
  if (!Number.isNaN(time)) return time;
  if (text.includes("\0")) return exports.parse(text.slice(0, text.indexOf("\0")));

  const start = ISO_START.exec(text);
  if (!start) return new LooseReader(tokenize(text), []).read();
  // There is no year minus zero. Its digits are dropped.
  if (start[1] === "-000000") return new LooseReader(tokenize(text.slice(7)), []).read();
  const day = start.slice(1).filter(Boolean).map(Number);
  return new LooseReader(tokenize(text.slice(start[0].length)), day).read();
};
