// Runs a cell with the real binary, in a throwaway workspace.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const MIB = 1024 * 1024;

export class Cellgate {
  constructor(binary) {
    this.binary = path.resolve(binary);
    this.outside = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "cellgate-node-")));
    this.root = path.join(this.outside, "work");
    fs.mkdirSync(this.root);
  }

  /** Gives `{result}`, or `{failure}` with what went wrong. Throws if the binary cannot be started. */
  run(source, { input, mode = "read", seconds = 60 } = {}) {
    const limits = `[limits]\nsource_bytes = ${8 * MIB}\noutput_bytes = ${16 * MIB}\nscript_seconds = ${seconds}\n`;
    const args = ["-C", this.root, "run", "--json", "--mode", mode, this.#write("cell.js", source)];
    args.push("--config", this.#write("limits.toml", limits));
    if (input !== undefined) args.push("--input", this.#write("input.json", JSON.stringify(input)));

    const child = spawnSync(this.binary, args, {
      env: { PATH: process.env.PATH, CELLGATE_STATE_DIR: path.join(this.outside, "state") },
      encoding: "utf8",
      maxBuffer: 64 * MIB,
      timeout: (seconds + 60) * 1000,
    });
    if (child.error && child.error.code !== "ETIMEDOUT") throw child.error;
    if (!child.stdout.startsWith("{")) return { failure: `exit ${child.status ?? child.signal}: ${child.stderr}` };
    const receipt = JSON.parse(child.stdout);
    return receipt.success ? { result: receipt.output.result } : { failure: receipt.error ?? child.stdout };
  }

  /** Every cell is recorded with its source and result, which adds up over a long run. */
  forgetHistory() {
    fs.rmSync(path.join(this.outside, "state"), { recursive: true, force: true });
  }

  close() {
    fs.rmSync(this.outside, { recursive: true, force: true });
  }

  #write(name, text) {
    const file = path.join(this.outside, name);
    fs.writeFileSync(file, text);
    return file;
  }
}

/** The binary that `CELLGATE` names, for the length of one test. */
export function cellgateFor(test) {
  const cellgate = new Cellgate(process.env.CELLGATE);
  test.after(() => cellgate.close());
  return cellgate;
}
