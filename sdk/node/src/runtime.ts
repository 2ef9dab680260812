import { findBinary } from "./binary.js";
import { Link, type Watching } from "./link.js";
import { type Guide, type Json, type Reply, type Result, resultOf } from "./results.js";
import { type Tool, answer, declare } from "./tools.js";

const PROTOCOL = 1;

export type Mode = "read" | "check" | "edit" | "draft";

export interface RuntimeOptions {
  /** The project's folder. Without it, cells have only `tools`. */
  project?: string;
  tools?: Tool<unknown>[];
  config?: string;
  state?: string;
  scopes?: string[];
  binary?: string;
}

export interface RunOptions extends Watching {
  /** Which tools the cell may call. The default is "edit". */
  mode?: Mode;
  draft?: string;
  /** What the script sees as `input`. */
  input?: unknown;
  /** The same request with the same key never runs twice. */
  key?: string;
  session?: string;
  /** The wall clock. By default there is none. */
  timeoutMs?: number;
  /** When a validator goes on as a job. By default the cell waits for it. */
  handoffAfterMs?: number;
  revertOnFailure?: boolean;
  isolate?: boolean;
  dryRun?: boolean;
  /** Leaves logs and detail out of the result, for a model to read. */
  brief?: boolean;
}

/** Runs cells, any number at once. It keeps the program alive until it is closed. */
export class Runtime {
  readonly #link: Link;

  private constructor(
    link: Link,
    /** What the command line takes as `-C`, to show or settle this runtime's cells. */
    readonly root: string,
  ) {
    this.#link = link;
  }

  static async open(options: RuntimeOptions = {}): Promise<Runtime> {
    if (typeof options !== "object") throw new TypeError("Runtime.open takes an object, such as {project: path}");
    const { tools = [], binary = findBinary(), ...rest } = options;
    const opening = { ...rest, protocol: PROTOCOL, tools: tools.map(declare) };
    const byName = new Map(tools.map((it) => [it.name, it]));
    const link = new Link(binary, (request) => answer(byName.get(request.tool)!, request));
    try {
      return new Runtime(link, (await link.request<{ root: string }>("open", opening)).root);
    } catch (error) {
      await link.close();
      throw error;
    }
  }

  /** Of the host process. */
  get pid(): number | undefined {
    return this.#link.pid;
  }

  /** Runs a cell. Whatever goes wrong in it is in the result, beside the receipt. */
  async run(source: string, { signal, onProgress, ...options }: RunOptions = {}): Promise<Result> {
    const fields = Object.entries(options).map(([name, it]) => [name.replace(/[A-Z]/g, "_$&").toLowerCase(), it]);
    return resultOf(await this.#link.request("run", { ...Object.fromEntries(fields), source }, { signal, onProgress }));
  }

  /** Calls one tool with no script, such as `undo_cell`, `land_draft` or `observe_jobs`. */
  call<Output = Json>(tool: string, args: Json = {}, watching?: Watching): Promise<Reply<Output>> {
    return this.#link.request("call", { tool, arguments: args }, watching);
  }

  /** Lets a held cell make its change and go on. */
  async approve(cellId: string, person: string, watching?: Watching): Promise<Result> {
    return resultOf(await this.#link.request("approve", { cell_id: cellId, person }, watching));
  }

  /** Ends a held cell without its change. */
  async reject(cellId: string, person: string): Promise<Result> {
    return resultOf(await this.#link.request("reject", { cell_id: cellId, person }));
  }

  describe(mode: Mode = "edit"): Promise<Guide> {
    return this.#link.request("describe", { mode });
  }

  /** Stops running scripts, and resolves once all is recorded. */
  close(): Promise<void> {
    return this.#link.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
