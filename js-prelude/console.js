"use strict";
// Each call prints one item of the cell's `content`. `inspect.js` is compiled only when an object is shown.

/** @param {unknown} value */
const inspect = (value) => require("./inspect.js").inspect(value);

/** @param {unknown} value */
const show = (value) =>
  typeof value === "string" || (typeof value === "number" && value) ? String(value) : inspect(value);

/**
 * Whether the script gave an object its own way to become text.
 * @param {any} value
 */
function writesItself(value) {
  if (typeof value !== "object" || value === null) return typeof value === "function";
  let owner = value;
  while (owner && !Object.hasOwn(owner, "toString")) owner = Object.getPrototypeOf(owner);
  if (!owner || typeof value.toString !== "function") return false;
  const isStandard = /^(Object|Array|Error|Date|RegExp|Number|String|Boolean|BigInt|Symbol|TypedArray|Promise)$/;
  return owner === value || !Object.hasOwn(owner, "constructor") || !isStandard.test(owner.constructor.name);
}

/** @param {unknown} value */
function asJson(value) {
  try {
    return String(JSON.stringify(value));
  } catch (error) {
    if (error instanceof TypeError && /cyclic|circular/.test(error.message)) return "[Circular]";
    throw error;
  }
}

/** @type {(read: (value: any) => number, value: unknown) => string} */
const asNumber = (read, value) => show(typeof value === "symbol" ? NaN : read(value));

/** @type {Record<string, (value: any) => string>} */
const PLACEHOLDERS = {
  s: (value) => (writesItself(value) ? String(value) : show(value)),
  d: (value) => (typeof value === "bigint" ? show(value) : asNumber(Number, value)),
  i: (value) => (typeof value === "bigint" ? show(value) : asNumber(parseInt, value)),
  f: (value) => asNumber(parseFloat, value),
  j: asJson,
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

/** @type {(label?: unknown, ...values: unknown[]) => void} */
function timeLog(label = "default", ...values) {
  const start = started.get(`${label}`);
  if (start === undefined) log(`Warning: console.time has not started '${label}'`);
  else log("%s: %dms", `${label}`, Date.now() - start, ...values);
}

function timeEnd(label = "default") {
  timeLog(label);
  started.delete(`${label}`);
}

/** @param {unknown} value */
const dir = (value) => log(inspect(value));

exports.console = {
  ...{ log, info: log, debug: log, warn: log, error: log, trace: log },
  ...{ dir, table: dir, group, groupCollapsed: group, timeLog, timeEnd },
  groupEnd: () => void (indent = indent.slice(2)),
  time: (label = "default") => void started.set(`${label}`, started.get(`${label}`) ?? Date.now()),
  countReset: (label = "default") => void counts.delete(`${label}`),
  count(label = "default") {
    const count = (counts.get(`${label}`) ?? 0) + 1;
    counts.set(`${label}`, count);
    log(`${label}: ${count}`);
  },
  /** @type {(holds: unknown, ...values: unknown[]) => void} */
  assert(holds, ...values) {
    if (holds) return;
    if (typeof values[0] === "string") log(`Assertion failed: ${values[0]}`, ...values.slice(1));
    else log(values.length > 0 ? "Assertion failed:" : "Assertion failed", ...values);
  },
};
