// Writes the two npm packages for a binary: the client, and the one that holds the binary.
// Usage: node pack.js BINARY FOLDER [PLATFORM], where PLATFORM is by default this machine's, such as linux-x64.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];
const [binary, destination, platform = `${process.platform}-${process.arch}`] = process.argv.slice(2);
if (!binary || !destination || !PLATFORMS.includes(platform)) {
  console.error(`usage: node pack.js BINARY FOLDER [${PLATFORMS.join("|")}]`);
  process.exit(2);
}
const here = path.dirname(fileURLToPath(import.meta.url));
const client = JSON.parse(fs.readFileSync(path.join(here, "package.json"), "utf8"));
const { version, license, description } = client;

/**
 * @param {object} manifest
 * @param {string} source
 * @param {string} name What `source` is called in the package.
 * @param {string} folder
 */
function pack(manifest, source, name, folder) {
  const stage = fs.mkdtempSync(path.join(os.tmpdir(), "cellgate-"));
  fs.cpSync(source, path.join(stage, name), { recursive: true, dereference: true });
  fs.chmodSync(path.join(stage, name), 0o755);
  for (const it of ["LICENSE-MIT", "LICENSE-APACHE"]) fs.copyFileSync(path.join(here, "../..", it), path.join(stage, it));
  fs.writeFileSync(path.join(stage, "package.json"), JSON.stringify(manifest, null, 2));
  execFileSync("npm", ["pack", "--silent", "--pack-destination", path.resolve(folder)], { cwd: stage, stdio: "inherit" });
  fs.rmSync(stage, { recursive: true });
}

fs.mkdirSync(destination, { recursive: true });
execFileSync("npm", ["run", "--silent", "build"], { cwd: here, stdio: "inherit" });
const [system, cpu] = platform.split("-");
const holder = { name: `cellgate-${platform}`, version, license, description, preferUnplugged: true };
pack({ ...holder, os: [system], cpu: [cpu] }, binary, "cellgate", destination);
// No registry has these names yet, and an optional peer is never fetched from one.
const names = PLATFORMS.map((it) => `cellgate-${it}`);
const peerDependencies = Object.fromEntries(names.map((it) => [it, version]));
const peerDependenciesMeta = Object.fromEntries(names.map((it) => [it, { optional: true }]));
const unneeded = { scripts: undefined, devDependencies: undefined, files: undefined };
pack({ ...client, ...unneeded, peerDependencies, peerDependenciesMeta }, path.join(here, "dist"), "dist", destination);
