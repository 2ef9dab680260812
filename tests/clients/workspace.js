// A throwaway workspace whose `check` validator waits until the test lets it end.

import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const BINARY = path.resolve(process.env.CELLGATE);
export const MUTATE = "execute_mutating_code_mode";
export const EDIT = `await tools.edit_project_files(
  {changes: [{path: "a.txt", edits: [{old_text: "before", new_text: "after"}]}]});`;
export const EDIT_AND_CHECK = `${EDIT} return tools.project_validate({action: "check"});`;

const GATED = "echo x >> gate/started; while [ -e gate/started ] && [ ! -e gate/go ]; do sleep 0.02; done";

export class Workspace {
  /** `more` is further TOML. */
  constructor(test, { handoffSecs = 60, more = "" } = {}) {
    this.outside = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "cellgate-")));
    this.root = path.join(this.outside, "work");
    this.env = { PATH: process.env.PATH, CELLGATE_STATE_DIR: path.join(this.outside, "state") };
    this.closers = [() => fs.rmSync(this.outside, { recursive: true, force: true, maxRetries: 5 })];
    test.after(async () => {
      for (const close of this.closers.reverse()) await close();
    });
    fs.mkdirSync(path.join(this.root, "gate"), { recursive: true });
    const validator = `[validators.check]\ncommand = ${JSON.stringify(["sh", "-c", GATED])}`;
    this.write("cellgate.toml", `${validator}\n[limits]\nhandoff_secs = ${handoffSecs}\n${more}`);
    this.write(".gitignore", "gate/\n");
    this.write("a.txt", "before\n");
  }

  write(name, text) {
    fs.writeFileSync(path.join(this.root, name), text);
  }

  read(name) {
    return fs.readFileSync(path.join(this.root, name), "utf8");
  }

  release() {
    this.write("gate/go", "");
  }

  async validatorStarted() {
    while (!fs.existsSync(path.join(this.root, "gate/started"))) await sleep(10);
  }

  /** The command's JSON document, whatever its exit status. */
  cli(...args) {
    try {
      return JSON.parse(execFileSync(BINARY, [...args, "--json"], { cwd: this.root, env: this.env }));
    } catch (error) {
      return JSON.parse(error.stdout);
    }
  }

  /** Starts `serve --http` on a free loopback port, and gives its URL. */
  async listen() {
    const server = spawn(BINARY, ["serve", "--http", "0", "--json"], { cwd: this.root, env: this.env });
    const exited = new Promise((resolve) => server.on("exit", resolve));
    this.closers.push(() => (server.kill(), exited));
    let said = "";
    for await (const chunk of server.stdout) {
      said += chunk;
      if (said.includes("}")) break;
    }
    return new URL(JSON.parse(said).url);
  }
}
