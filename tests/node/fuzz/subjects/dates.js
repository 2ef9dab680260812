// Dates, in UTC.

import { commas, expr, logged, stmt } from "../tree.js";

const UNITS = "FullYear Month Date Hours Minutes Seconds Milliseconds";
const two = (r, low, high) => String(r.int(low, high)).padStart(2, "0");
const field = (r) => (r.chance(0.85) ? r.int(-2, 62) : r.word('NaN undefined 1.9 "3" 1000 -400 null'));
const fields = (r) => commas(r.word("2024 2023 2000 1970 1900 99 0 -1 275760"), r.some(1, 6, () => field(r)));

function written(r) {
  const [year, month, day] = [r.int(1900, 2100), r.word("Jan Feb Mar Jun Sep Dec"), r.int(1, 31)];
  const time = `${two(r, 0, 24)}:${two(r, 0, 59)}`;
  const seconds = `${time}:${two(r, 0, 59)}`;
  const iso = `${year}-${two(r, 1, 13)}-${two(r, 1, 31)}`;
  const offset = r.word("+0000 +0530 -0800");
  return r.pick([
    iso.slice(0, r.pick([4, 7, 10])),
    `${iso}T${r.pick([time, seconds, `${seconds}.${r.int(0, 999999)}`])}${r.maybe(r.word("Z Z +05:30 -08:00"), 0.7)}`,
    `${iso} ${seconds}${r.maybe(r.pick(["Z", ` ${offset}`]))}`,
    `${r.word("+012345 -000001 +275760 -000000")}-01-01T00:00:00Z`,
    `${r.maybe("Tue, ")}${day} ${month} ${year} ${seconds} ${r.pick(["GMT", "EST", offset])}`,
    `Tue ${month} ${day} ${seconds} ${year} ${offset}`,
    `${month} ${day}, ${year}${r.maybe(` ${time}`)}`,
    `${r.int(1, 12)}/${day}/${year}`,
  ]);
}

const date = (r) =>
  r.oneOf(
    () => expr`new Date(${r.int(-4e12, 4e12)})`,
    () => expr`new Date(${r.word("0 -1 1.9 951782400000 8.64e15 8.64e15+1 -8.64e15 -62198755200000 NaN null")})`,
    () => expr`new Date(${fields(r)})`,
    () => expr`new Date(Date.UTC(${fields(r)}))`,
    () => expr`new Date("${written(r)}")`,
  );

/** What a cell can write. `builtins.test.js` shows that every other set of options is right or is refused. */
const OPTIONS = {
  Date: ["", 'dateStyle: "medium"', 'month: "long", day: "numeric"', 'weekday: "short"',
    'year: "numeric", month: "2-digit", day: "2-digit"', 'timeZone: "UTC"'],
  Time: ["", 'timeStyle: "short"', "hour12: false", 'hour: "2-digit", minute: "2-digit"', 'timeZone: "UTC"'],
};

const localized = (r, part = r.word("Date Time")) =>
  expr`date.toLocale${part}String("en-US", { ${r.pick(OPTIONS[part])} })`;

export function dates(r) {
  const utc = () => r.maybe("UTC");
  const step = () =>
    r.oneOf(
      () => logged(expr`date.get${utc()}${r.word(`${UNITS} Day`)}()`, "date.getTimezoneOffset()"),
      () => logged(expr`date.set${utc()}${r.word(UNITS)}(${commas(r.some(1, 3, () => field(r)))})`),
      () => logged(expr`date.${r.word("toISOString toJSON toUTCString toDateString toString toTimeString")}()`),
      () => logged(expr`Date.parse(date.${r.word("toISOString toUTCString toString")}())`),
      () => logged(expr`Date.parse("${written(r)}")`),
      () => logged(expr`date ${r.word("- < >= + ==")} ${date(r)}`),
      () => logged(expr`date = ${r.pick([date(r), "new Date(date)"])}`),
      r.chance(0.5) && (() => logged(localized(r))),
    );
  return [stmt`let date = ${date(r)};`, ...r.some(3, 7, step)];
}
