"use strict";
// Calls that have a frame of their own. `src/worker/engine/builtins/promises.rs` says why.

/** @type {(method: Function, self: unknown, args: unknown[]) => unknown} */
exports.apply = (method, self, args) => Reflect.apply(method, self, args);

/** @type {(constructor: Function, newTarget: Function, args: unknown[]) => unknown} */
exports.construct = (constructor, newTarget, args) => Reflect.construct(constructor, args, newTarget);
