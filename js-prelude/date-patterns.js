"use strict";
// How each locale lays out a date.
//
// A key lists the fields that are asked for: w weekday, y year, m month as a number, n month by name, d day. In a
// pattern, a capital is a number with two digits. Fields that are not listed here are refused.

/**
 * @typedef {object} Locale
 * @property {Record<string, string>} dates
 * @property {string} shortStyle The pattern of `dateStyle: "short"`.
 * @property {string[]} months
 * @property {string[]} shortMonths
 * @property {string[]} weekdays
 * @property {string[]} shortWeekdays
 * @property {string[]} halves
 * @property {boolean} hasHalves Whether the clock has twelve hours unless told otherwise.
 * @property {string} point Before a fraction of a second.
 * @property {string} beforeTime
 * @property {string} beforeTimeInFull When the month is written out.
 * @property {string} zoneInFull
 */

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const ALONE = { w: "w", y: "y", m: "m", n: "n", d: "d", yn: "n y" };

/** @type {Locale} */
const US = {
  dates: {
    ...ALONE,
    ...{ ym: "m/y", md: "m/d", ymd: "m/d/y", wmd: "w, m/d", wymd: "w, m/d/y" },
    ...{ nd: "n d", ynd: "n d, y", wnd: "w, n d", wynd: "w, n d, y" },
  },
  shortStyle: "m/d/Y",
  months: MONTHS,
  shortMonths: MONTHS.map((name) => name.slice(0, 3)),
  weekdays: WEEKDAYS,
  shortWeekdays: WEEKDAYS.map((name) => name.slice(0, 3)),
  halves: ["AM", "PM"],
  hasHalves: true,
  point: ".",
  beforeTime: ", ",
  beforeTimeInFull: " at ",
  zoneInFull: "Coordinated Universal Time",
};

/** @type {Locale} */
const CANADA = {
  ...US,
  dates: { ...US.dates, ym: "y-M", md: "M-D", ymd: "y-M-D", wmd: "w, M-D", wymd: "w, y-M-D" },
  shortStyle: "y-M-D",
  halves: ["a.m.", "p.m."],
};

/** @type {Locale} */
const BRITAIN = {
  ...US,
  dates: {
    ...ALONE,
    ...{ ym: "M/y", md: "D/M", ymd: "D/M/y", wymd: "w, D/M/y" },
    ...{ nd: "d n", ynd: "d n y", wnd: "w d n", wynd: "w, d n y" },
  },
  shortStyle: "D/M/y",
  shortMonths: US.shortMonths.with(8, "Sept"),
  halves: ["am", "pm"],
  hasHalves: false,
};

/** @type {Locale} */
const SWEDEN = {
  dates: { ...ALONE, ym: "y-M", ymd: "y-M-D", nd: "d n", ynd: "d n y", wnd: "w d n", wynd: "w d n y" },
  shortStyle: "y-M-D",
  months: "januari februari mars april maj juni juli augusti september oktober november december".split(" "),
  shortMonths: "jan. feb. mars apr. maj juni juli aug. sep. okt. nov. dec.".split(" "),
  weekdays: "söndag måndag tisdag onsdag torsdag fredag lördag".split(" "),
  shortWeekdays: "sön mån tis ons tors fre lör".split(" "),
  halves: ["fm", "em"],
  hasHalves: false,
  point: ",",
  beforeTime: " ",
  beforeTimeInFull: " kl. ",
  zoneInFull: "koordinerad universell tid",
};

exports.LOCALES = new Map(
  Object.entries({ default: US, en: US, "en-us": US, "en-ca": CANADA, "en-gb": BRITAIN, sv: SWEDEN, "sv-se": SWEDEN }),
);
