// As much of a cell's `tools` as the codemods use, over a real folder.

import fs from "node:fs";
import path from "node:path";

import { minimatch } from "minimatch";

import { filesIn } from "./inputs.js";

export function toolsOver(root) {
  const at = (name) => path.join(root, name);
  const reply = (output) => ({ success: true, output });
  return {
    async list_project_tracked_files({ globs }) {
      const wanted = (name) => globs.some((glob) => minimatch(name, glob, { matchBase: true, dot: true }));
      return reply({ entries: filesIn(root).filter(wanted).map((name) => ({ path: name })) });
    },

    async read_files({ items }) {
      const read = (item) =>
        ({ ...item, ...reply({ text: fs.readFileSync(at(item.path), "utf8"), read_revision: 1 }) });
      return reply({ items: items.map(read) });
    },

    async edit_project_files({ changes }) {
      for (const { kind, path: name, content } of changes) {
        fs.mkdirSync(path.dirname(at(name)), { recursive: true });
        if (kind === "delete") fs.rmSync(at(name));
        else fs.writeFileSync(at(name), content, { flag: kind === "create" ? "wx" : "w" });
      }
      return reply({});
    },
  };
}
