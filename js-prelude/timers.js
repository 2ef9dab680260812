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

/**
 * Node waits 1 ms for any delay out of range, which decides the order of timers.
 * @param {any} ms
 */
const delay = (ms) => (+ms >= 1 && +ms < 2 ** 31 ? +ms : 1);

/** @type {(callback: Callback, ms?: number, ...args: unknown[]) => number} */
function setTimeout(callback, ms, ...args) {
  mustBeFunction(callback);
  return host.setTimer(() => callback(...args), delay(ms));
}

/** @type {(callback: Callback, ms?: number, ...args: unknown[]) => number} */
function setInterval(callback, ms, ...args) {
  mustBeFunction(callback);
  const tick = () => {
    intervals.set(id, host.setTimer(tick, delay(ms)));
    callback(...args);
  };
  const id = host.setTimer(tick, delay(ms));
  return id;
}

/** @type {(callback: Callback, ...args: unknown[]) => number} */
function setImmediate(callback, ...args) {
  mustBeFunction(callback);
  return host.setTimer(() => callback(...args), 0);
}

/** @param {unknown} given */
function clear(given) {
  if (typeof given !== "number" && typeof given !== "string") return;
  const id = Number(given);
  host.clearTimer(intervals.get(id) ?? id);
  intervals.delete(id);
}

exports.setTimeout = setTimeout;
exports.setInterval = setInterval;
exports.setImmediate = setImmediate;
exports.clearTimeout = exports.clearInterval = exports.clearImmediate = clear;
exports.sleep = (/** @type {number} */ ms) => new Promise((resolve) => host.setTimer(resolve, delay(ms)));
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
