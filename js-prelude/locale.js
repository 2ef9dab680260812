"use strict";
// `Intl`, and the methods of strings and numbers that take a locale.

const { allowOnly, checkMatcher, choice, readLocales, readOptions, unsupported } = require("./locale-options.js");

/** @type {((value: number | bigint) => string) | undefined} */
let formatPlainly;

/** @type {(value: unknown, locales?: unknown, options?: unknown) => string} */
exports.formatNumber = (value, locales, options) => {
  const number = value instanceof Number || value instanceof BigInt ? value.valueOf() : value;
  if (typeof number !== "number" && typeof number !== "bigint") throw new TypeError("toLocaleString needs a number");
  const { numberFormatter } = require("./numbers.js");
  const isPlain = options === undefined && (locales === undefined || locales === "en-US");
  return (isPlain ? (formatPlainly ??= numberFormatter(locales, options)) : numberFormatter(locales, options))(number);
};

/** @type {(locales: unknown, options: unknown) => (a: string, b: string) => number} */
function collator(locales, given) {
  const tags = readLocales(locales);
  const options = readOptions(given);
  checkMatcher(options);
  allowOnly(options, "usage", "sort");
  allowOnly(options, "collation");
  // Which of a list Node takes depends on the locales that it was built with.
  if (tags.length > 1 && !/^(en|default)(-|$)/.test(tags[0])) throw unsupported("a list of locales", "Pass one");
  return host.collator(tags[0] === "default" ? undefined : tags[0], {
    sensitivity: choice(options, "sensitivity", ["base", "accent", "case", "variant"]),
    numeric: options.numeric === undefined ? undefined : Boolean(options.numeric),
    caseFirst: choice(options, "caseFirst", ["upper", "lower", "false"]),
    ignorePunctuation: options.ignorePunctuation === undefined ? undefined : Boolean(options.ignorePunctuation),
  });
}

/** @param {unknown} self */
function thisText(self) {
  if (self === undefined || self === null) throw new TypeError(`a method of strings was called on ${self}`);
  return `${self}`;
}

/**
 * A sort asks for the same collator each time, though often with a new object of options.
 * @type {{locales: unknown, options: Record<string, unknown>, compare: (a: string, b: string) => number} | undefined}
 */
let last;

/** @type {(a: Record<string, unknown>, b: Record<string, unknown>) => boolean} */
const areSame = (a, b) =>
  a.numeric === b.numeric &&
  a.sensitivity === b.sensitivity &&
  a.caseFirst === b.caseFirst &&
  a.ignorePunctuation === b.ignorePunctuation &&
  a.usage === b.usage &&
  a.collation === b.collation &&
  a.localeMatcher === b.localeMatcher;

/** @type {(self: unknown, that: unknown, locales?: unknown, options?: unknown) => number} */
exports.localeCompare = (self, that, locales, given) => {
  const text = thisText(self);
  const options = readOptions(given);
  const key = Array.isArray(locales) && locales.length === 1 && typeof locales[0] === "string" ? locales[0] : locales;
  if (!last || last.locales !== key || typeof key === "object" || !areSame(last.options, options)) {
    const { numeric, sensitivity, caseFirst, ignorePunctuation, usage, collation, localeMatcher } = options;
    const copy = { numeric, sensitivity, caseFirst, ignorePunctuation, usage, collation, localeMatcher };
    last = { locales: key, options: copy, compare: collator(key, copy) };
  }
  return last.compare(text, `${that}`);
};

/** Azerbaijani, Greek, Lithuanian and Turkish, by each of their codes. */
const OWN_CASING = ["az", "aze", "azj", "el", "ell", "gre", "lt", "lit", "tr", "tur"];

/** @type {(self: unknown, locales: unknown) => string} */
function casedAsUsual(self, locales) {
  const text = thisText(self);
  const language = readLocales(locales)[0]?.split("-")[0];
  if (OWN_CASING.includes(language)) {
    throw unsupported(`the casing of the locale ${language}`, "Replace its special letters, then use no locale");
  }
  return text;
}

/** @type {(self: unknown, locales?: unknown) => string} */
exports.toLocaleUpperCase = (self, locales) => casedAsUsual(self, locales).toUpperCase();
/** @type {(self: unknown, locales?: unknown) => string} */
exports.toLocaleLowerCase = (self, locales) => casedAsUsual(self, locales).toLowerCase();

/** @type {(object: object, key: PropertyKey, value: unknown) => void} */
const define = (object, key, value) =>
  void Object.defineProperty(object, key, { value, writable: true, configurable: true });

/** @type {(what: string, instead: string) => () => never} */
const missing = (what, instead) =>
  function () {
    throw unsupported(what, instead);
  };

const intl = {};
define(intl, Symbol.toStringTag, "Intl");

/**
 * Adds a class to `Intl`. Scripts call these both with and without `new`, and pass their methods around.
 * @param {string} name
 * @param {string[]} lacking Methods that only give an error.
 * @param {(locales: unknown, options: unknown) => object} makeMethods
 */
function addClass(name, lacking, makeMethods) {
  /** @type {(this: any, locales?: unknown, options?: unknown) => object} */
  const Class = function (locales, options) {
    const self = this instanceof Class ? this : Object.create(Class.prototype);
    for (const [key, method] of Object.entries(makeMethods(locales, options))) define(self, key, method);
    return self;
  };
  define(Class, "name", name);
  define(Class, "supportedLocalesOf", missing(`Intl.${name}.supportedLocalesOf`, 'Use "en-US"'));
  define(Class.prototype, Symbol.toStringTag, `Intl.${name}`);
  const instead = name === "Collator" ? "Use compare" : "Use format";
  for (const method of lacking) define(Class.prototype, method, missing(`${method} on this Intl.${name}`, instead));
  define(intl, name, Class);
}

const FORMAT_METHODS = ["resolvedOptions", "formatToParts", "formatRange", "formatRangeToParts"];

addClass("Collator", ["resolvedOptions"], (locales, options) => {
  const compare = collator(locales, options);
  return { compare: (/** @type {unknown} */ a, /** @type {unknown} */ b) => compare(`${a}`, `${b}`) };
});

addClass("NumberFormat", FORMAT_METHODS, (locales, options) => {
  const format = require("./numbers.js").numberFormatter(locales, options);
  return {
    format(/** @type {any} */ given) {
      const value = given instanceof String || given instanceof BigInt ? given.valueOf() : given;
      if (typeof value === "bigint") return format(value);
      // A string keeps all of its digits.
      return format(typeof value === "string" && Number(value) ? value.trim() : +value);
    },
  };
});

addClass("DateTimeFormat", FORMAT_METHODS, (locales, options) => {
  const write = require("./dates.js").dateFormatter(locales, options);
  const format = (/** @type {any} */ time = Date.now()) => write(new Date(+time));
  if (options !== undefined || (locales !== undefined && locales !== "en-US")) return { format };
  // This is how scripts ask for the time zone and the locale.
  const resolvedOptions = () => ({
    ...{ locale: "en-US", calendar: "gregory", numberingSystem: "latn", timeZone: "UTC" },
    ...{ year: "numeric", month: "numeric", day: "numeric" },
  });
  return { format, resolvedOptions };
});

for (const [name, instead] of Object.entries({
  DisplayNames: "Write the names in a table",
  ListFormat: "Use join",
  Locale: "Pass the locale as a string",
  PluralRules: "Test the number yourself",
  RelativeTimeFormat: "Write the words yourself",
  Segmenter: "Use [...text] for code points, or a regular expression for words",
  getCanonicalLocales: 'Use "en-US"',
  supportedValuesOf: 'Use the locale "en-US" and the time zone "UTC"',
})) {
  define(intl, name, missing(`Intl.${name}`, instead));
}

exports.Intl = intl;
