#!/usr/bin/env node
// The `cellgate` command. It stays alive for the binary, which prints its receipt after a signal.

import { spawn } from "node:child_process";
import { constants } from "node:os";

import { findBinary } from "./binary.js";

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
child.on("exit", (code, signal) => (process.exitCode = code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
