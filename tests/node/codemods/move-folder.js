// Moves the folder `input.from` to `input.to`, and mends every relative import that the move would break.
const path = require("node:path");

const moved = (file) => file.replace(new RegExp(`^${input.from.replace(/\//g, "\\/")}(?=/|$)`), input.to);
const IMPORT = /(\brequire\(\s*|\bfrom\s+|\bimport\s*\(?\s*)(['"])(\.{1,2}\/[^'"]*)\2/g;

const listed = await tools.list_project_tracked_files({ globs: ["*.js"] });
const read = await tools.read_files({ items: listed.output.entries.map((entry) => ({ path: entry.path })) });

const changes = [];
for (const { path: file, output: { text: before, read_revision } } of read.output.items) {
  const content = before.replace(IMPORT, (whole, lead, quote, specifier) => {
    const target = path.join(path.dirname(file), specifier);
    if (moved(target) === target && moved(file) === file) return whole;
    const relative = path.relative(path.dirname(moved(file)), moved(target));
    return `${lead}${quote}${/^\.\.(\/|$)/.test(relative) ? relative : `./${relative}`}${quote}`;
  });
  if (moved(file) !== file) {
    changes.push({ kind: "delete", path: file, expected_read_revision: read_revision });
    changes.push({ kind: "create", path: moved(file), content });
  } else if (content !== before) {
    changes.push({ kind: "write", path: file, content, expected_read_revision: read_revision });
  }
}

const edit = await tools.edit_project_files({ changes });
if (!edit.success) throw new Error(edit.error);
return changes.map((change) => `${change.kind} ${change.path}`);
