"use strict";

const { change, parse } = require("./url-parsing.js");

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

/** @param {unknown} value */
const toText = (value) => `${value}`.toWellFormed();

const ITERATOR = Object.create(Object.getPrototypeOf(Object.getPrototypeOf([].values())), {
  [Symbol.toStringTag]: { value: "URLSearchParams Iterator" },
});

class URLSearchParams {
  /** @type {Pair[]} */
  #own = [];
  /** @type {URL | undefined} */
  #url;
  /** The query of `#url` that `#own` was read from. */
  #query = "";

  static {
    attach = (params, url) => (params.#url = url);
  }

  /** @param {any} init A query, pairs, or an object. */
  constructor(init = "") {
    if (Object(init) !== init) {
      this.#own = parseQuery(toText(init ?? ""));
      return;
    }
    for (const item of init[Symbol.iterator] ? init : Object.entries(init)) {
      const pair = Object(item) === item ? [...item] : [];
      if (pair.length !== 2) throw new TypeError("each item of a query must be a name and a value");
      this.#own.push([toText(pair[0]), toText(pair[1])]);
    }
  }

  get #pairs() {
    if (this.#url && this.#url.search !== this.#query) {
      this.#query = this.#url.search;
      this.#own = parseQuery(this.#query);
    }
    return this.#own;
  }

  set #pairs(pairs) {
    this.#own = pairs;
    if (this.#url) {
      this.#url.search = writeQuery(pairs);
      this.#query = this.#url.search;
    }
  }

  /**
   * Goes by position, and so sees the changes that are made on the way.
   * @type {(pick: (pair: Pair) => unknown) => IterableIterator<any>}
   */
  #iterate(pick) {
    let index = 0;
    const next = () => {
      const pair = this.#pairs[index];
      if (pair) index++;
      return { value: pair && pick(pair), done: !pair };
    };
    return Object.create(ITERATOR, { next: { value: next } });
  }

  get size() {
    return this.#pairs.length;
  }

  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    if (arguments.length < 2) throw new TypeError("append takes a name and a value");
    const pairs = this.#pairs;
    pairs.push([toText(name), toText(value)]);
    this.#pairs = pairs;
  }

  /** @type {(name: unknown, value?: unknown) => void} */
  delete(name, value) {
    this.#pairs = this.#pairs.filter(
      (pair) => pair[0] !== toText(name) || (value !== undefined && pair[1] !== toText(value)),
    );
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    if (arguments.length < 2) throw new TypeError("set takes a name and a value");
    const pairs = this.#pairs;
    const first = pairs.findIndex((pair) => pair[0] === toText(name));
    const others = pairs.filter((pair) => pair[0] !== toText(name));
    this.#pairs = others.toSpliced(first < 0 ? others.length : first, 0, [toText(name), toText(value)]);
  }

  sort() {
    this.#pairs = this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b));
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#pairs.filter((pair) => pair[0] === toText(name)).map((pair) => pair[1]);
  }

  /** @param {unknown} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @type {(name: unknown, value?: unknown) => boolean} */
  has(name, value) {
    return this.getAll(name).some((found) => value === undefined || found === toText(value));
  }

  /** @type {(visit: (value: string, name: string, params: URLSearchParams) => void, self?: unknown) => void} */
  forEach(visit, self) {
    for (const [name, value] of this.entries()) visit.call(self, value, name, this);
  }

  keys() {
    return this.#iterate((pair) => pair[0]);
  }

  values() {
    return this.#iterate((pair) => pair[1]);
  }

  entries() {
    return this.#iterate((pair) => [...pair]);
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
  const parts = parse(input, base);
  if (!parts)
    throw Object.assign(new TypeError(`Invalid URL: ${input}`), { code: "ERR_INVALID_URL", input: `${input}` });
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
          this.#parts = change(this.href, name, value);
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
    return parse(input, base) !== undefined;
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
    this.#parts = change(this.href, "search", value);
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
