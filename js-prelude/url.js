"use strict";

/** @typedef {[string, string]} Pair */

/**
 * Makes `params` read and write the query of `url`.
 * @type {(params: URLSearchParams, url: URL) => void}
 */
let attach;

/** @param {string} query */
const parseQuery = (query) => host.parseQuery(query.startsWith("?") ? query.slice(1) : query);

/** @param {Pair[]} pairs */
const writeQuery = (pairs) => pairs.map((pair) => pair.map((part) => host.encodeQuery(part)).join("=")).join("&");

class URLSearchParams {
  /** @type {Pair[]} */
  #own = [];
  /** @type {URL | undefined} */
  #url;

  static {
    attach = (params, url) => (params.#url = url);
  }

  /** @param {any} init A query, pairs, or an object. */
  constructor(init = "") {
    if (Object(init) !== init) {
      this.#own = parseQuery(String(init));
      return;
    }
    for (const pair of init[Symbol.iterator] ? init : Object.entries(init)) {
      if (pair.length !== 2) throw new TypeError("each item of a query must be a name and a value");
      this.#own.push([String(pair[0]), String(pair[1])]);
    }
  }

  get #pairs() {
    return this.#url ? parseQuery(this.#url.search) : this.#own;
  }

  set #pairs(pairs) {
    if (this.#url) this.#url.search = writeQuery(pairs);
    else this.#own = pairs;
  }

  get size() {
    return this.#pairs.length;
  }

  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    this.#pairs = [...this.#pairs, [String(name), String(value)]];
  }

  /** @type {(name: unknown, value?: unknown) => void} */
  delete(name, value) {
    this.#pairs = this.#pairs.filter(
      (pair) => pair[0] !== String(name) || (value !== undefined && pair[1] !== String(value)),
    );
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    const pairs = this.#pairs;
    const first = pairs.findIndex((pair) => pair[0] === String(name));
    const others = pairs.filter((pair) => pair[0] !== String(name));
    this.#pairs = others.toSpliced(first < 0 ? others.length : first, 0, [String(name), String(value)]);
  }

  sort() {
    this.#pairs = this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b));
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#pairs.filter((pair) => pair[0] === String(name)).map((pair) => pair[1]);
  }

  /** @param {unknown} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @type {(name: unknown, value?: unknown) => boolean} */
  has(name, value) {
    return this.getAll(name).some((found) => value === undefined || found === String(value));
  }

  /** @type {(visit: (value: string, name: string, params: URLSearchParams) => void, self?: unknown) => void} */
  forEach(visit, self) {
    for (const [name, value] of this.#pairs) visit.call(self, value, name, this);
  }

  keys() {
    return this.#pairs.map((pair) => pair[0]).values();
  }

  values() {
    return this.#pairs.map((pair) => pair[1]).values();
  }

  entries() {
    return this.#pairs.map((pair) => [...pair]).values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return writeQuery(this.#pairs);
  }

  get [Symbol.toStringTag]() {
    return "URLSearchParams";
  }
}

/** @type {(input: unknown, base?: unknown) => UrlParts} */
function mustParse(input, base) {
  const parts = host.parseUrl(input, base);
  if (!parts) throw new TypeError(`Invalid URL: ${input}`);
  return parts;
}

class URL {
  #parts;
  #params = new URLSearchParams();

  static {
    /** @type {(keyof UrlParts)[]} */
    const names = ["protocol", "username", "password", "host", "hostname", "port", "pathname", "hash"];
    for (const name of names) {
      Object.defineProperty(URL.prototype, name, {
        configurable: true,
        /** @this {URL} */
        get() {
          return this.#parts[name];
        },
        /** @this {URL} */
        set(value) {
          this.#parts = host.changeUrl(this.href, name, value);
        },
      });
    }
  }

  /**
   * @param {unknown} input
   * @param {unknown} [base]
   */
  constructor(input, base) {
    this.#parts = mustParse(input, base);
    attach(this.#params, this);
  }

  /** @type {(input: unknown, base?: unknown) => boolean} */
  static canParse(input, base) {
    return host.parseUrl(input, base) !== undefined;
  }

  /** @type {(input: unknown, base?: unknown) => URL | null} */
  static parse(input, base) {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  get href() {
    return this.#parts.href;
  }

  set href(value) {
    this.#parts = mustParse(value);
  }

  get origin() {
    return this.#parts.origin;
  }

  get search() {
    return this.#parts.search;
  }

  set search(value) {
    this.#parts = host.changeUrl(this.href, "search", value);
  }

  get searchParams() {
    return this.#params;
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }

  get [Symbol.toStringTag]() {
    return "URL";
  }
}

exports.URL = URL;
exports.URLSearchParams = URLSearchParams;
