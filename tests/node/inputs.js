// Real text for the libraries to work on: this repository's files, and those of the installed packages.

import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const read = (name) => fs.readFileSync(here(name), "utf8");

export const LIBRARIES = fs.readdirSync(here("libraries")).map((name) => path.basename(name, ".js")).sort();

/** The paths of all files beneath `root`, relative to it and in order. */
export const filesIn = (root) =>
  fs.readdirSync(root, { recursive: true }).filter((name) => fs.statSync(path.join(root, name)).isFile()).sort();

const byName = (names, load) => Object.fromEntries(names.map((name) => [name, load(name)]));
const pathsOf = (name) => filesIn(here(`node_modules/${name}`)).map((file) => `${name}/${file}`);

export const INPUT = {
  docs: byName(["configuration.md", "editing.md", "scripts.md"], (name) => read(`../../docs/${name}`)),
  cargoToml: read("../../Cargo.toml"),
  cargoLock: read("../../Cargo.lock"),
  manifests: LIBRARIES.map((name) => read(`node_modules/${name}/package.json`)),
  readmes: { yaml: read("node_modules/yaml/README.md") },
  css: read("node_modules/normalize.css/normalize.css"),
  sources: {
    range: read("node_modules/semver/classes/range.js"),
    re: read("node_modules/semver/internal/re.js"),
    debug: read("node_modules/semver/internal/debug.js"),
  },
  paths: [...pathsOf("semver"), ...pathsOf("yaml").filter((file) => file.includes("browser"))],
};
