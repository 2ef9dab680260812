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
  /** The global `image`. */
  image(block: unknown): void;
  /** Tells the script's author that an `await` is missing. */
  warnOfPromise(): void;

  /** Calls `callback` once, and returns an id for `clearTimer`. */
  setTimer(callback: (nothing?: undefined) => void, ms: number | undefined): number;
  clearTimer(id: number): void;
  /** Queues a microtask. */
  enqueue(callback: () => void): void;

  sha256(bytes: ArrayBuffer): ArrayBuffer;
  /** The low byte of each unit. */
  encodeLatin1(text: string): ArrayBuffer;
  decodeLatin1(bytes: ArrayBuffer): string;
  /** Each unit with its low byte first. Half a surrogate pair is kept. */
  encodeUtf16(text: string): ArrayBuffer;
  /** In lower case. */
  encodeHex(bytes: ArrayBuffer): string;
  /** Reads pairs of digits in either case, and stops at the first that is not one. */
  decodeHex(text: string): ArrayBuffer;
  /** An option that is `undefined` is left to the locale. Throws a RangeError on a bad locale. */
  collator(
    locale: string | undefined,
    options: { sensitivity?: string; numeric?: boolean; caseFirst?: string; ignorePunctuation?: boolean },
  ): (a: string, b: string) => number;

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
