// Runs the cell on standard input, and writes its result as JSON. Node can crash too, so this is a process of its own.

import fs from "node:fs";
import { setImmediate as sleep } from "node:timers/promises";
import vm from "node:vm";

// In a cell this is only a warning.
process.on("unhandledRejection", () => {});

const cell = vm.runInThisContext(`(async (sleep) => {${fs.readFileSync(0, "utf8")}\n})`);
process.stdout.write(JSON.stringify(await cell(sleep)));
