"use strict";
// `node:path` for POSIX, with "/" as the working directory.

/** @type {(value: unknown, name?: string) => void} */
function mustBeString(value, name = "path") {
  if (typeof value !== "string") throw require("./errors.js").wrongType(name, "of type string", value);
}

/**
 * The names left once "." and ".." are applied. Only a relative path can climb above its start.
 * @param {string} path
 */
function steps(path) {
  const kept = [];
  for (const name of path.split("/")) {
    if (name === "" || name === ".") continue;
    if (name !== "..") kept.push(name);
    else if (kept.length > 0 && kept[kept.length - 1] !== "..") kept.pop();
    else if (path[0] !== "/") kept.push(name);
  }
  return kept;
}

/**
 * Where the last name starts and ends. Both are 0 if there is none.
 * @param {string} path
 */
function lastName(path) {
  let end = path.length;
  while (end > 0 && path[end - 1] === "/") end--;
  return { start: end && path.lastIndexOf("/", end - 1) + 1, end };
}

/** @param {string} name */
function extensionOf(name) {
  const dot = name.lastIndexOf(".");
  return dot > 0 && name !== ".." ? name.slice(dot) : "";
}

/** @param {string} path */
function normalize(path) {
  mustBeString(path);
  const names = steps(path).join("/");
  const tail = path.endsWith("/") ? "/" : "";
  return path[0] === "/" ? "/" + (names && names + tail) : (names || ".") + tail;
}

/** @param {string[]} paths */
function join(...paths) {
  for (const path of paths) mustBeString(path);
  return normalize(paths.filter((path) => path !== "").join("/"));
}

/** @param {string[]} paths */
function resolve(...paths) {
  let whole = "";
  for (let index = paths.length - 1; index >= 0; index--) {
    mustBeString(paths[index], `paths[${index}]`);
    whole = `/${paths[index]}${whole}`;
    if (paths[index][0] === "/") break;
  }
  return "/" + steps(whole).join("/");
}

/** @type {(from: string, to: string) => string} */
function relative(from, to) {
  mustBeString(from, "from");
  mustBeString(to, "to");
  const here = steps("/" + from);
  const there = steps("/" + to);
  let shared = 0;
  while (shared < here.length && here[shared] === there[shared]) shared++;
  return here.slice(shared).fill("..").concat(there.slice(shared)).join("/");
}

/** @param {string} path */
function isAbsolute(path) {
  mustBeString(path);
  return path[0] === "/";
}

/** @param {string} path */
function dirname(path) {
  mustBeString(path);
  const { start } = lastName(path);
  if (start <= 1) return path[0] === "/" ? "/" : ".";
  return start === 2 && path[0] === "/" ? "//" : path.slice(0, start - 1);
}

/** @type {(path: string, suffix?: string) => string} */
function basename(path, suffix = "") {
  mustBeString(suffix, "suffix");
  mustBeString(path);
  const { start, end } = lastName(path);
  const name = path.slice(start, end);
  if (suffix === "" || suffix.length > path.length) return name;
  if (suffix === path) return "";
  if (name !== suffix && name.endsWith(suffix)) return name.slice(0, -suffix.length);
  // Node keeps the final slashes when the name runs out part of the way through the suffix.
  return name !== suffix && suffix.endsWith(name) ? path.slice(start) : name;
}

/** @param {string} path */
const extname = (path) => extensionOf(basename(path));

/** @param {string} path */
function parse(path) {
  mustBeString(path);
  const { start, end } = lastName(path);
  const root = path[0] === "/" ? "/" : "";
  const base = path.slice(start, end);
  // Node finds an extension in ".." when it stands right under the root.
  const ext = base === ".." && start === 1 ? "." : extensionOf(base);
  const dir = start > 1 ? path.slice(0, start - 1) : root;
  return { root, dir, base, ext, name: base.slice(0, base.length - ext.length) };
}

/** @param {Partial<ReturnType<typeof parse>>} parts */
function format(parts) {
  if (typeof parts !== "object" || parts === null || Array.isArray(parts)) {
    throw require("./errors.js").wrongType("pathObject", "of type object", parts);
  }
  const { root, dir, base, name, ext } = parts;
  const file = base || `${name || ""}${ext && ext[0] !== "." ? "." : ""}${ext || ""}`;
  if (dir && dir !== root) return `${dir}/${file}`;
  return root ? `${root}${file}` : file;
}

/** @param {unknown} path */
const toNamespacedPath = (path) => path;

function matchesGlob() {
  throw require("./errors.js").unsupported("path.matchesGlob", "Test the path with a regular expression");
}

function refuseWindows() {
  throw require("./errors.js").unsupported("path.win32", 'Replace each "\\" with "/" and use path.posix');
}

/** @type {Record<string, unknown>} */
const path = {
  ...{ resolve, normalize, isAbsolute, join, relative, toNamespacedPath, dirname, basename, extname, format, parse },
  ...{ matchesGlob, sep: "/", delimiter: ":", win32: {} },
};
path.posix = path;
// Naming `win32` is harmless, as in `isWindows ? win32 : posix`. Only using it fails.
for (const name of Object.keys(path)) Object.defineProperty(path.win32, name, { get: refuseWindows });

exports.nodeModule = path;
