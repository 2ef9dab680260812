"use strict";
// The errors that the built-ins share. Those that Node has too carry its `code`.

/** @param {any} value */
function describe(value) {
  if (value === null || value === undefined) return String(value);
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value === "object") return `an instance of ${value.constructor?.name ?? "Object"}`;
  const shown = typeof value === "string" && value.length > 28 ? `${value.slice(0, 25)}...` : value;
  return `type ${typeof value} (${require("./inspect.js").inspect(shown)})`;
}

/** @type {(error: Error, code: string) => Error} */
const withCode = (error, code) => Object.assign(error, { code });

/** @type {(name: string, wanted: string, value: unknown) => Error} */
exports.wrongType = (name, wanted, value) =>
  withCode(
    new TypeError(`The "${name}" argument must be ${wanted}. Received ${describe(value)}`),
    "ERR_INVALID_ARG_TYPE",
  );

/** @type {(name: string, wanted: string, value: unknown) => Error} */
exports.outOfRange = (name, wanted, value) =>
  withCode(
    new RangeError(`The value of "${name}" is out of range. It must be ${wanted}. Received ${value}`),
    "ERR_OUT_OF_RANGE",
  );

/**
 * For what Node can do and a cell cannot.
 * @type {(what: string, instead: string) => Error}
 */
const unsupported = (what, instead) => new RangeError(`a cell does not have ${what}. ${instead}`);

/**
 * Stands in for a function or a class. It is no arrow, so that `new` reaches the error too.
 * @type {(what: string, instead: string) => () => never}
 */
exports.missing = (what, instead) =>
  function () {
    throw unsupported(what, instead);
  };

exports.unsupported = unsupported;
exports.withCode = withCode;
