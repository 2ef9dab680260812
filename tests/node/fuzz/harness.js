// The cell around a batch of programs. Both engines get the same text.

export const cellOf = (sources) => `${show}\n${drive}\nreturn await drive([\n${sources.join(",\n")}\n], sleep);`;

/** Calls no getter of the value's, and uses no regex, which would change `RegExp.$1`. */
function show(value, depth) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return value + "n";
  if (typeof value === "function") return "function " + (typeof value.name === "string" ? show(value.name) : "?");
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (value === globalThis) return "global";
  // Engines word their errors differently. A program starts its own messages with "!".
  if (value instanceof Error) return value.name + (value.message[0] === "!" ? value.message : "");
  if (depth === 0) return "...";

  const kind = Object.prototype.toString.call(value).slice(8, -1);
  const parts = [];
  if (kind === "RegExp") parts.push(show(value.source), value.flags);
  if (kind === "Date" || kind === "Number" || kind === "Boolean") parts.push(show(value.valueOf()));
  if (kind === "Map" || kind === "Set") {
    value.forEach((item, key) => parts.push(show(key, depth - 1) + (kind === "Map" ? " => " + show(item, 1) : "")));
  }
  const keys = kind === "Promise" ? [] : Reflect.ownKeys(value);
  if (kind === "Arguments" && keys.includes("callee")) keys.splice(keys.indexOf("callee"), 1);
  if (kind === "Error" && keys.includes("stack")) keys.splice(keys.indexOf("stack"), 1);
  for (let i = 0; i < keys.length; i++) {
    const own = Object.getOwnPropertyDescriptor(value, keys[i]);
    let part = keys[i] === String(i) ? "" : show(keys[i]) + ": ";
    if ("value" in own) part += show(own.value, depth - 1) + (own.writable ? "" : " -w");
    else part += (own.get ? "get" : "") + (own.set ? "set" : "");
    parts.push(part + (own.enumerable ? "" : " -e") + (own.configurable ? "" : " -c"));
  }
  return (kind === "Object" ? "" : kind) + "{" + parts.join(", ") + "}";
}

/**
 * Runs each program three times, as a cache shows its faults only once it is filled, and gives their traces.
 * A program gets `log`, which gives back its last argument, the number of the round, and `fuel`, which is true only
 * so many times a round.
 */
async function drive(programs, sleep) {
  const traces = programs.map(() => []);

  function start(program, trace, round) {
    let tank = 40;
    const log = (...values) => {
      if (trace.length < 3000) trace.push(values.map((value) => show(value, 3)).join(" "));
      return values[values.length - 1];
    };
    try {
      const result = program(log, log("round", round), () => tank-- > 0);
      if (result instanceof Promise) result.then((value) => log("resolved", value), (error) => log("rejected", error));
      else log("returned", result);
    } catch (error) {
      log("threw", error);
    }
  }

  for (let round = 0; round < 3; round++) {
    // Microtasks run in the order queued, so those of one program keep their order among the others'.
    programs.forEach((program, i) => start(program, traces[i], round));
    await sleep(0);
  }
  return traces.map((trace) => trace.join("\n"));
}
