// What the engine gives each module of the prelude. `src/worker/engine/bridge.rs` is the other side.

type UrlParts = Record<
  | "href"
  | "origin"
  | "protocol"
  | "username"
  | "password"
  | "host"
  | "hostname"
  | "port"
  | "pathname"
  | "search"
  | "hash",
  string
>;

declare const host: {
  /** Sends the call at once. */
  call(tool: string, args: unknown): Promise<unknown>;
  /** The names that listing shows under `prefix`, which is empty or a namespace and a dot. */
  toolNames(prefix: string): (string | symbol)[];
  isNamespace(name: string): boolean;
  /** Adds one item to the cell's `content`. This is the global `text`. */
  print(value: unknown): void;
  /** Tells the script's author that an `await` is missing. */
  warnOfPromise(): void;

  /** Calls `callback` once, and returns an id for `clearTimer`. */
  setTimer(callback: (nothing?: undefined) => void, ms: number | undefined): number;
  clearTimer(id: number): void;
  /** Queues a microtask. */
  enqueue(callback: () => void): void;

  // These give `undefined` for input that they refuse.
  encodeUtf8(text: string): ArrayBuffer;
  decodeUtf8(bytes: ArrayBuffer, fatal: boolean): string | undefined;
  encodeBase64(latin1: string): string | undefined;
  decodeBase64(encoded: string): string | undefined;
  parseUrl(input: unknown, base: unknown): UrlParts | undefined;
  changeUrl(href: string, part: keyof UrlParts, value: unknown): UrlParts;
  parseQuery(query: string): [string, string][];
  encodeQuery(part: string): string;
};
