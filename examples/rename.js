// Renames an identifier in every Rust file, then runs the tests.
// The names come from `--input`; without it, this fits fixtures/inventory.
const { from, to } = input ?? { from: "total_cents", to: "value_in_cents" };
const word = `\\b${from}\\b`;

const search = await tools.search_project_texts({
  queries: [{ pattern: word, include_globs: ["*.rs"], result_mode: "files_with_matches" }],
});
const paths = search.output.items[0].output.files.map((file) => file.path);
if (paths.length === 0) throw new Error(`no Rust file mentions ${from}`);

// Each write is guarded by the revision that was read, so nobody's newer work is overwritten.
const read = await tools.read_files({ items: paths.map((path) => ({ path })) });
const edit = await tools.edit_project_files({
  changes: read.output.items.map(({ path, output }) => ({
    kind: "write",
    path,
    content: output.text.replace(new RegExp(word, "g"), to),
    expected_read_revision: output.read_revision,
  })),
});
if (!edit.success) return edit.error;
text(`Renamed ${from} to ${to} in ${paths.length} files.`);

const tests = await tools.cargo_test({});
text(tests.success ? "The tests pass." : "The tests do not pass.");
