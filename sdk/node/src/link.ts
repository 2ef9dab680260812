// The host process, and one line of JSON for each message to and from it.

import { spawn } from "node:child_process";
import { inspect } from "node:util";

import type { Json, Progress } from "./results.js";
import type { ToolRequest } from "./tools.js";

/** The request was refused, and nothing ran. */
export class CellgateError extends Error {}

/** The host ended before it answered, so the cell may have had effects. */
export class HostLost extends Error {
  constructor() {
    super(
      "the cellgate process ended before it answered, and the cell may have had effects; " +
        "open a new runtime and repeat the request with its key, which says what happened and runs nothing twice",
    );
  }
}

export interface Watching {
  /** Stops the script. The result still comes, with the receipt of what had happened. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

interface Awaited extends Watching {
  resolve(body: unknown): void;
  reject(error: Error): void;
}

export class Link {
  readonly #child;
  readonly #answer;
  readonly #ended: Promise<void>;
  readonly #awaited = new Map<number, Awaited>();
  #lastId = 0;
  #isOpen = true;

  constructor(binary: string, answer: (request: ToolRequest) => Promise<Json>) {
    // In a session of its own, Ctrl-C reaches it only as the end of its input.
    this.#child = spawn(binary, ["embed"], { stdio: ["pipe", "pipe", "inherit"], detached: true });
    this.#answer = answer;
    let unstarted: Error | undefined;
    this.#child.on("error", (cause) => (unstarted = new CellgateError(`cannot start ${binary}: ${cause.message}`)));
    // If the host has gone, its closing tells everyone who waits.
    this.#child.stdin.on("error", () => {});
    this.#ended = new Promise((resolve) =>
      this.#child.on("close", () => {
        this.#isOpen = false;
        for (const awaited of this.#awaited.values()) awaited.reject(unstarted ?? new HostLost());
        resolve();
      }),
    );
    // Node's readline would also break a line at U+2028.
    let unfinished = "";
    this.#child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) this.#hear(JSON.parse(line));
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  async request<T>(type: string, body: object, { signal, onProgress }: Watching = {}): Promise<T> {
    if (!this.#isOpen) throw new CellgateError("this runtime has closed or lost its process; open a new one");
    signal?.throwIfAborted();
    const id = ++this.#lastId;
    const cancel = () => this.#send({ id, type: "cancel" });
    this.#send({ id, type, body, progress: onProgress !== undefined });
    signal?.addEventListener("abort", cancel);
    try {
      return await new Promise<T>((resolve, reject) => this.#awaited.set(id, { resolve, reject, onProgress }));
    } finally {
      this.#awaited.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Resolves once the host has drained and recorded every cell. */
  close(): Promise<void> {
    this.#isOpen = false;
    this.#child.stdin.end();
    return this.#ended;
  }

  #send(message: Json): void {
    this.#child.stdin.write(`${JSON.stringify(message, withoutLoss)}\n`);
  }

  #hear({ id, type, body }: { id: number; type: string; body: unknown }): void {
    const awaited = this.#awaited.get(id);
    if (type === "tool") void this.#callTool(id, body as ToolRequest);
    else if (type === "result") awaited?.resolve(body);
    else if (type === "error") awaited?.reject(new CellgateError((body as { message: string }).message));
    else if (type === "progress") queueMicrotask(() => awaited?.onProgress?.(body as Progress));
  }

  async #callTool(id: number, request: ToolRequest): Promise<void> {
    try {
      this.#send({ id, type: "answer", body: await this.#answer(request) });
    } catch (error) {
      const message = error instanceof Error ? `${error.name}: ${error.message}` : inspect(error);
      this.#send({ id, type: "answer", body: { ending: "raised", message } });
    }
  }
}

/** JSON would turn these into `{}` or `null` in silence, or refuse them. */
function withoutLoss(key: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`${value} has no JSON form`);
  const kind = Object.prototype.toString.call(value);
  // Such as a promise, an ArrayBuffer or a Response.
  const isOpaque = typeof value === "object" && value && !/ (Object|Array)]/.test(kind) && !Object.keys(value).length;
  const isDropped = key === "output" && (typeof value === "function" || typeof value === "symbol");
  if (isOpaque || isDropped || value instanceof Error) throw new TypeError(`${kind} has no JSON form`);
  return value;
}
