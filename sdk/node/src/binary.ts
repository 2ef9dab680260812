import { createRequire } from "node:module";

/** The path in CELLGATE_BINARY, or else that of the binary in this platform's package. */
export function findBinary(): string {
  const name = `cellgate-${process.platform}-${process.arch}`;
  try {
    return process.env.CELLGATE_BINARY || createRequire(import.meta.url).resolve(`${name}/cellgate`);
  } catch (cause) {
    throw new Error(`the binary is in the package ${name}; install that too, or set CELLGATE_BINARY`, { cause });
  }
}
