"use strict";
// Reads the locales and options that `Intl` and the `toLocale…` methods take, and throws where Node does.

/** @typedef {Record<string, any>} Options */

/** A language, script, region, variants, extensions and private use. */
const TAG = new RegExp(
  "^(?:[a-z]{2,3}|[a-z]{5,8})(?:-[a-z]{4})?(?:-[a-z]{2}|-\\d{3})?(?:-[a-z\\d]{5,8}|-\\d[a-z\\d]{3})*" +
    "(?:-[a-wyz\\d](?:-[a-z\\d]{2,8})+)*(?:-x(?:-[a-z\\d]{1,8})+)?$",
);

/** @type {(what: string, instead: string) => Error} */
const unsupported = (what, instead) => require("./errors.js").unsupported(what, instead);

/**
 * The tags that are asked for, in lower case.
 * @type {(locales: any) => string[]}
 */
exports.readLocales = (locales) => {
  if (locales === undefined) return [];
  if (locales === null) throw new TypeError("a locale cannot be null. Pass undefined for the default");
  return (typeof locales === "string" ? [locales] : Array.from(locales)).map((tag) => {
    if (typeof tag !== "string" && Object(tag) !== tag) throw new TypeError("a locale must be a string");
    const lower = String(tag).toLowerCase();
    if (!TAG.test(lower)) throw new RangeError(`"${tag}" is not a locale. Write one as "en-US"`);
    return lower;
  });
};

/** @type {(options: unknown) => Options} */
exports.readOptions = (options) => {
  if (options === null) throw new TypeError("options cannot be null. Leave them out");
  return options === undefined ? {} : Object(options);
};

/**
 * An option that is one of some words.
 * @type {(options: Options, name: string, words: string[]) => string | undefined}
 */
function choice(options, name, words) {
  if (options[name] === undefined) return undefined;
  const word = `${options[name]}`;
  if (!words.includes(word)) throw new RangeError(`${name} cannot be "${word}". Use one of ${words.join(", ")}`);
  return word;
}

/** @type {(options: Options, name: string, least: number, most: number) => number | undefined} */
exports.count = (options, name, least, most) => {
  if (options[name] === undefined) return undefined;
  const value = +options[name];
  if (!(value >= least && value <= most)) throw new RangeError(`${name} must be from ${least} to ${most}`);
  return Math.floor(value);
};

/**
 * Refuses every value of an option but those given.
 * @type {(options: Options, name: string, ...known: string[]) => void}
 */
exports.allowOnly = (options, name, ...known) => {
  if (options[name] === undefined || known.includes(`${options[name]}`)) return;
  const instead = known.length > 0 ? `Use ${known.join(" or ")}, or leave it out` : "Leave it out";
  throw unsupported(`the option ${name}: ${options[name]}`, instead);
};

/** @param {Options} options */
exports.checkMatcher = (options) => void choice(options, "localeMatcher", ["lookup", "best fit"]);
exports.choice = choice;
exports.unsupported = unsupported;
