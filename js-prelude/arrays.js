"use strict";

/**
 * The items of an object that has only a length, each read when its turn comes.
 * @param {any} items
 */
function* byIndex(items) {
  const length = Math.trunc(items.length);
  for (let index = 0; index < length; index++) yield items[index];
}

/**
 * @param {any} constructor
 * @param {any} items
 * @param {(item: unknown, index: number) => unknown} [map]
 * @param {unknown} [self]
 */
exports.fromAsync = async (constructor, items, map, self) => {
  if (map !== undefined && typeof map !== "function") throw new TypeError("Array.fromAsync takes a function second");
  const source = items[Symbol.asyncIterator] || items[Symbol.iterator] ? items : byIndex(items);
  const result = typeof constructor === "function" && constructor.prototype ? new constructor() : [];
  let length = 0;
  for await (const item of source) {
    result[length] = map ? await map.call(self, item, length) : item;
    length++;
  }
  if (result.length !== length) result.length = length;
  return result;
};

/**
 * The lists that are being written. One that holds itself shows nothing there.
 * @type {unknown[]}
 */
const open = [];

/** @type {(list: any, locales: unknown, options: unknown) => string} */
function joinLocally(list, locales, options) {
  const length = Math.trunc(list.length);
  const parts = [];
  for (let index = 0; index < length; index++) {
    const item = list[index];
    parts.push(item === undefined || item === null ? "" : `${item.toLocaleString(locales, options)}`);
  }
  return parts.join(",");
}

/** @type {(self: unknown, locales?: unknown, options?: unknown) => string} */
exports.toLocaleString = (self, locales, options) => {
  if (open.includes(self)) return "";
  open.push(self);
  try {
    return joinLocally(self, locales, options);
  } finally {
    open.pop();
  }
};
