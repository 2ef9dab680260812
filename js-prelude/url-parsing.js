"use strict";
// The host's URL parser, less the few cases in which it and Node 20 disagree.

const SPECIAL = ["http:", "https:", "ws:", "wss:", "ftp:", "file:"];

/** @type {(what: string, instead: string) => Error} */
const unsupported = (what, instead) => require("./errors.js").unsupported(`URLs with ${what}`, instead);

/**
 * What a URL's text has before its query, without the blanks that a parser skips.
 * @param {string} text
 */
const beforeQuery = (text) => text.trim().replace(/[\t\n\r]|[?#][^]*/g, "");

/**
 * @param {UrlParts} parts What the host made of the sources.
 * @param {string[]} sources
 * @returns {UrlParts}
 */
function asInNode(parts, sources) {
  const { href, protocol, pathname, host: authority } = parts;
  /** @param {RegExp} pattern */
  const isGiven = (pattern) => sources.some((source) => pattern.test(beforeQuery(source)));
  if (protocol === "file:") {
    if (isGiven(/^(file:)?[/\\]{2}[^/\\]*[/\\]{2}|(\.|%2e)[/\\]{2}/i)) {
      throw unsupported("a file's path that starts with two slashes", "Take the extra slash out");
    }
    const isDriveRunOn = isGiven(/^(file:)?[/\\]*[a-z]:[^/\\]/i);
    if (
      isDriveRunOn ||
      isGiven(/(^|[/\\:])[a-z]\||^(file:)?[/\\]{2}[^/\\]+[/\\].*\b[a-z]:|\b[a-z]:[/\\]+(\.|%2e){2}/i)
    ) {
      throw unsupported("a drive letter in this place", "Write it as file:///C:/folder");
    }
  } else if (!SPECIAL.includes(protocol)) {
    if (sources.length > 1 && isGiven(/^[^:]*\\|^[^/:]*\/.*\\/))
      throw unsupported(`"\\" after ${protocol}`, "Write %5C");
    if (authority === "" && isGiven(/\/\/[^/]*@$/)) throw unsupported("a user and no host", "Add the host");
    if (pathname === "/" && isGiven(/(\.|%2e){2}$/i)) throw unsupported(`".." at the root of ${protocol}`, 'Write "/"');
  }

  // Node 20 does not escape "^" in a path.
  if (!pathname.includes("%5E") || !isGiven(/\^/)) return parts;
  if (isGiven(/%5E/)) throw unsupported('both "^" and "%5E" in a path', "Write all of them one way");
  const end = href.search(/[?#]|$/);
  const plain = pathname.replaceAll("%5E", "^");
  return { ...parts, pathname: plain, href: href.slice(0, end - pathname.length) + plain + href.slice(end) };
}

/** @type {(input: unknown, base?: unknown) => UrlParts | undefined} */
exports.parse = (input, base) => {
  const sources = base === undefined ? [`${input}`] : [`${input}`, `${base}`];
  const parts = host.parseUrl(sources[0], sources[1]);
  if (!parts && base !== undefined && /^[/\\]{3}/.test(beforeQuery(sources[0]))) {
    throw unsupported("three slashes at the start", "Write one for a path, or two for a host");
  }
  return parts && asInNode(parts, sources);
};

/** @type {(href: string, part: keyof UrlParts, value: unknown) => UrlParts} */
exports.change = (href, part, given) => {
  const value = `${given}`;
  if (part === "port" && !/^(\d|$)/.test(value))
    throw unsupported(`the port ${value}`, 'Give a number, or "" for none');
  const parts = host.changeUrl(href, part, value);
  if (part !== "pathname") return asInNode(parts, [href]);
  return asInNode(parts, [`${parts.protocol}//${/^[/\\]/.test(value) ? "" : "/"}${value.replace(/[?#]/g, "_")}`]);
};
