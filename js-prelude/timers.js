"use strict";
// The host keeps the time. An interval is a timer that sets its successor.

/** @typedef {(...args: unknown[]) => void} Callback */

/**
 * The timer that each interval waits for now, by the id of its first.
 * @type {Map<number, number>}
 */
const intervals = new Map();

/** @param {unknown} callback */
function mustBeFunction(callback) {
  if (typeof callback !== "function") throw new TypeError("a timer takes a function first, then the milliseconds");
}

/** @type {(callback: Callback, ms?: number, ...args: unknown[]) => number} */
function setTimeout(callback, ms, ...args) {
  mustBeFunction(callback);
  return host.setTimer(() => callback(...args), ms);
}

/** @type {(callback: Callback, ms?: number, ...args: unknown[]) => number} */
function setInterval(callback, ms, ...args) {
  mustBeFunction(callback);
  const tick = () => {
    intervals.set(id, host.setTimer(tick, ms));
    callback(...args);
  };
  const id = host.setTimer(tick, ms);
  return id;
}

/** @param {number} id */
function clear(id) {
  host.clearTimer(intervals.get(id) ?? id);
  intervals.delete(id);
}

exports.setTimeout = setTimeout;
exports.setInterval = setInterval;
exports.setImmediate = (/** @type {Callback} */ callback, /** @type {unknown[]} */ ...args) =>
  setTimeout(callback, 0, ...args);
exports.clearTimeout = exports.clearInterval = exports.clearImmediate = clear;
exports.sleep = (/** @type {number} */ ms) => new Promise((resolve) => host.setTimer(resolve, ms));
exports.queueMicrotask = host.enqueue;

/** When `performance` was first used. */
let origin = NaN;
exports.performance = {
  get timeOrigin() {
    return (origin ||= Date.now());
  },
  now() {
    const now = Date.now();
    return now - (origin ||= now);
  },
};
