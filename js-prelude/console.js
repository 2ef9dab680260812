"use strict";
const log = (...values) => host.print(values.map((it) => (typeof it === "string" ? it : JSON.stringify(it))).join(" "));
exports.console = { log, info: log, warn: log, error: log, debug: log };
