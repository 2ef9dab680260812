/** Adds one item to the result's `content`: a string as it is, anything else as compact JSON. */
declare function text(value: unknown): void;
/** Hands an image, such as a block from another server, on to the client. */
declare function image(block: { data?: string; mimeType?: string }): void;
/** The request's data. Long text needs no escaping there. */
declare const input: any;
declare function sleep(ms: number): Promise<void>;
/** Prints to `content` too. */
declare const console: Record<"log" | "info" | "warn" | "error" | "debug" | "table", (...values: unknown[]) => void>;
declare function setTimeout(callback: () => void, ms?: number): number;
declare function setInterval(callback: () => void, ms?: number): number;
declare function clearTimeout(id: number): void;
declare function clearInterval(id: number): void;
declare function queueMicrotask(callback: () => void): void;
declare function structuredClone<T>(value: T): T;
declare function atob(base64: string): string;
declare function btoa(binary: string): string;
declare const performance: { now(): number };
declare const TextEncoder: new () => { encode(text?: string): Uint8Array };
declare const TextDecoder: new (encoding?: string) => { decode(bytes?: Uint8Array): string };
declare const URL: new (url: string, base?: string) => any;
declare const URLSearchParams: new (query?: string | Record<string, string>) => any;
/** These three modules can be imported too. Paths are posix, and the only hash is SHA-256. */
declare function require(name: `${"node:" | ""}${"path" | "buffer" | "crypto"}`): any;
declare const Buffer: any;
declare const crypto: { subtle: { digest(algorithm: "SHA-256", bytes: Uint8Array): Promise<ArrayBuffer> } };
