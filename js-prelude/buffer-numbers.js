"use strict";
// The methods of `Buffer` that read and write numbers.

const { outOfRange, withCode, wrongType } = require("./errors.js");

/** @type {(bytes: Uint8Array, offset: unknown, size: number) => DataView} */
function fieldAt(bytes, offset, size) {
  if (typeof offset !== "number") throw wrongType("offset", "of type number", offset);
  if (Math.floor(offset) !== offset) throw outOfRange("offset", "an integer", offset);
  if (bytes.length < size) {
    throw withCode(new RangeError("Attempt to access memory outside buffer bounds"), "ERR_BUFFER_OUT_OF_BOUNDS");
  }
  if (offset < 0 || offset + size > bytes.length) {
    throw outOfRange("offset", `>= 0 and <= ${bytes.length - size}`, offset);
  }
  return new DataView(bytes.buffer, bytes.byteOffset + offset, size);
}

/** @type {[name: string, inDataView: string, size: number, least: number | bigint, most: number | bigint][]} */
const KINDS = [
  ["UInt8", "Uint8", 1, 0, 0xff],
  ["UInt16", "Uint16", 2, 0, 0xffff],
  ["UInt32", "Uint32", 4, 0, 0xffffffff],
  ["Int8", "Int8", 1, -0x80, 0x7f],
  ["Int16", "Int16", 2, -0x8000, 0x7fff],
  ["Int32", "Int32", 4, -0x80000000, 0x7fffffff],
  ["BigUInt64", "BigUint64", 8, 0n, 2n ** 64n - 1n],
  ["BigInt64", "BigInt64", 8, -(2n ** 63n), 2n ** 63n - 1n],
  ["Float", "Float32", 4, -Infinity, Infinity],
  ["Double", "Float64", 8, -Infinity, Infinity],
];

/** @type {Record<string, (this: Uint8Array, ...values: any[]) => unknown>} */
const methods = {};

KINDS.forEach(([kind, inDataView, size, least, most]) => {
  const get = Reflect.get(DataView.prototype, `get${inDataView}`);
  const set = Reflect.get(DataView.prototype, `set${inDataView}`);
  (size === 1 ? [""] : ["LE", "BE"]).forEach((order) => {
    const name = kind + order;
    const alias = name.replace("UInt", "Uint");
    methods[`read${name}`] = methods[`read${alias}`] = function (offset = 0) {
      return get.call(fieldAt(this, offset, size), 0, order === "LE");
    };
    methods[`write${name}`] = methods[`write${alias}`] = function (given, offset = 0) {
      const value = typeof most === "bigint" ? given : +given;
      if (size === 1 && typeof offset !== "number") throw wrongType("offset", "of type number", offset);
      if (value < least || value > most) throw outOfRange("value", `>= ${least} and <= ${most}`, value);
      const field = fieldAt(this, offset, size);
      if (typeof value !== typeof most) throw new TypeError(`write${name} takes a BigInt`);
      set.call(field, 0, value, order === "LE");
      return offset + size;
    };
  });
});

exports.methods = methods;
