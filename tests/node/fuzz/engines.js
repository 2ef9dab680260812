// An engine takes a cell's source and the number of programs in it, and gives `{result}` or `{failure}`.

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const ORACLE = fileURLToPath(new URL("oracle.js", import.meta.url));

/** A failure has `died` if Node itself crashed, which is no fault of the program's. */
export function inNode(cell) {
  const options = { input: cell, env: { TZ: "UTC", LC_ALL: "en_US" }, encoding: "utf8", maxBuffer: 2 ** 26 };
  const child = spawnSync(process.execPath, [ORACLE], { ...options, timeout: 10_000 });
  if (child.status === 0) return { result: JSON.parse(child.stdout) };
  if (child.error) return { failure: child.error.message };
  return { failure: child.signal ?? child.stderr, died: child.signal !== null };
}

export const inCellgate = (cellgate, seconds) => (cell, programs) => {
  const share = programs > 10 ? 1 : programs > 1 ? 0.3 : 0.1;
  const outcome = cellgate.run(cell, { seconds: Math.ceil(seconds * share) });
  cellgate.forgetHistory();
  return outcome;
};
