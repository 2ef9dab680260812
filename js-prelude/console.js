"use strict";
// Each call prints one item of the cell's `content`. `inspect.js` is compiled only when an object is shown.

/** @param {unknown} value */
const inspect = (value) => require("./inspect.js").inspect(value);

/** @param {unknown} value */
const show = (value) =>
  typeof value === "string" || (typeof value === "number" && value) ? String(value) : inspect(value);

/** @type {Record<string, (value: any) => string>} */
const PLACEHOLDERS = {
  s: show,
  d: (value) => show(typeof value === "bigint" ? value : Number(value)),
  i: (value) => show(parseInt(value)),
  f: (value) => show(parseFloat(value)),
  j: JSON.stringify,
  o: inspect,
  O: inspect,
  c: () => "",
};

let indent = "";
/** @type {Map<string, number>} */
const counts = new Map();
/** @type {Map<string, number>} */
const started = new Map();

/** @param {unknown[]} values */
function log(...values) {
  const [first, ...rest] = values;
  if (typeof first === "string" && rest.length > 0 && first.includes("%")) {
    const fill = (/** @type {string} */ whole, /** @type {string} */ kind) =>
      kind === "%" ? "%" : rest.length > 0 ? PLACEHOLDERS[kind](rest.shift()) : whole;
    values = [first.replace(/%([sdifjoOc%])/g, fill), ...rest];
  }
  const line = values.map(show).join(" ");
  host.print(indent ? indent + line.replaceAll("\n", "\n" + indent) : line);
}

/** @param {unknown[]} label */
function group(...label) {
  if (label.length > 0) log(...label);
  indent += "  ";
}

function timeLog(label = "default") {
  const now = Date.now();
  log(`${label}: ${now - (started.get(label) ?? now)}ms`);
}

/** @param {unknown} value */
const dir = (value) => log(inspect(value));

exports.console = {
  ...{ log, info: log, debug: log, warn: log, error: log, trace: log },
  ...{ dir, table: dir, group, groupCollapsed: group, timeLog, timeEnd: timeLog },
  groupEnd: () => void (indent = indent.slice(2)),
  time: (label = "default") => void started.set(label, Date.now()),
  countReset: (label = "default") => void counts.delete(label),
  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  /** @type {(holds: unknown, ...values: unknown[]) => void} */
  assert(holds, ...values) {
    if (!holds) log(values.length > 0 ? "Assertion failed:" : "Assertion failed", ...values);
  },
};
