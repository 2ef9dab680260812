export { findBinary } from "./binary.js";
export { CellgateError, HostLost } from "./link.js";
export type { Effect, Guide, Progress, Reply, Result, Verdict } from "./results.js";
export { Runtime, type Mode, type RunOptions, type RuntimeOptions } from "./runtime.js";
export { Failed, NothingHappened, Unchanged, tool } from "./tools.js";
export type { Call, JsonSchema, Kind, StandardSchema, Tool } from "./tools.js";
