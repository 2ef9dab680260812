"use strict";

/** @type {(constructor: unknown, items: any, map?: (item: unknown, index: number) => unknown, self?: unknown) => Promise<unknown[]>} */
exports.fromAsync = async (_constructor, items, map, self) => {
  if (map !== undefined && typeof map !== "function") throw new TypeError("Array.fromAsync takes a function second");
  const result = [];
  for await (const item of items[Symbol.asyncIterator] || items[Symbol.iterator] ? items : Array.from(items)) {
    result.push(map ? await map.call(self, item, result.length) : item);
  }
  return result;
};
