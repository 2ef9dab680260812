// An engine takes a cell's source and the number of programs in it, and gives `{result}` or `{failure}`.

import vm from "node:vm";

process.env.TZ = "UTC";

/** A context of its own has its own microtasks, so the time limit covers them and `sleep` knows when they are done. */
export function inNode(cell) {
  const context = vm.createContext({}, { microtaskMode: "afterEvaluate" });
  const run = (source) => vm.runInContext(source, context, { timeout: 10_000 });
  try {
    run(`var outcome, wake, sleep = () => new Promise((resolve) => { wake = resolve; });
      (async () => {${cell}\n})().then(
        (result) => { outcome = { result }; },
        (error) => { outcome = { failure: String(error) }; });`);
    while (!context.outcome && context.wake) run("{ const resolve = wake; wake = null; resolve(); }");
    return context.outcome ?? { failure: "never ended" };
  } catch (error) {
    return { failure: String(error) };
  }
}

export const inCellgate = (cellgate, seconds) => (cell, programs) => {
  const share = programs > 10 ? 1 : programs > 1 ? 0.3 : 0.1;
  const outcome = cellgate.run(cell, { seconds: Math.ceil(seconds * share) });
  cellgate.forgetHistory();
  return outcome;
};
