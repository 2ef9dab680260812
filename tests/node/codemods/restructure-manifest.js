// Gives package.json an `exports` map, moves a tool's settings to their own file, and puts the keys in order.
const FIRST = ["name", "version", "description", "license", "repository", "engines", "exports"];

const sorted = (object, compare = (a, b) => a.localeCompare(b)) =>
  Object.fromEntries(Object.entries(object).sort(([a], [b]) => compare(a, b)));
const asJson = (value) => `${JSON.stringify(value, null, 2)}\n`;

const [read, listed] = await Promise.all([
  tools.read_files({ items: [{ path: "package.json" }] }),
  tools.list_project_tracked_files({ globs: ["*.js"] }),
]);
const { text: before, read_revision } = read.output.items[0].output;
const { repository: { url }, scripts: { test, ...scripts }, tap, main, ...manifest } = JSON.parse(before);

manifest.repository ??= url.replace(/^git\+https:\/\/github\.com\/|\.git$/g, "").replace(/^/, "github:");
manifest.scripts = { test, ...sorted(scripts) };
manifest.devDependencies = sorted(manifest.devDependencies);
manifest.files = manifest.files.map((file) => file.replace(/\/$/g, "")).sort();
manifest.exports = { ".": `./${main}` };
for (const { path } of listed.output.entries) {
  if (!/^(bin|internal)\//.test(path)) manifest.exports[`./${path.replace(/(\/index)?\.js$/, "")}`] = `./${path}`;
}
for (const key of Object.keys(manifest)) {
  if (/^template/i.test(key)) delete manifest[key];
}

const rank = (key) => (FIRST.includes(key) ? FIRST.indexOf(key) : FIRST.length);
const content = asJson(sorted(manifest, (a, b) => rank(a) - rank(b) || a.localeCompare(b)));
const edit = await tools.edit_project_files({
  changes: [
    { kind: "write", path: "package.json", content, expected_read_revision: read_revision },
    { kind: "create", path: "config/tap.json", content: asJson(tap) },
  ],
});
if (!edit.success) throw new Error(edit.error);
return Object.keys(manifest);
