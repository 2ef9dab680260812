// Takes the comments out of every JavaScript file, and leaves strings, templates and regexes alone.
const STRING = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\[^]|[^`\\])*`/y;
const REGEX = /\/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+\/[a-z]*/y;
const COMMENT = /\/\/.*|\/\*[^]*?\*\//y;

function strip(source) {
  let out = "";
  let at = 0;
  const take = (pattern) => {
    pattern.lastIndex = at;
    const [found] = pattern.exec(source) ?? [""];
    at += found.length;
    return found;
  };
  while (at < source.length) {
    if (take(COMMENT)) {
      const lineStart = out.lastIndexOf("\n") + 1;
      const alone = out.slice(lineStart).trim() === "";
      if (source[at] !== "\n") continue;
      out = alone ? out.slice(0, lineStart) : out.trimEnd();
      if (alone) at++;
      continue;
    }
    const expectsValue = /(?:[(,=:[!&|?{};]|\breturn)\s*$/.test(out.slice(-40));
    out += take(STRING) || (expectsValue && take(REGEX)) || take(/[^"'`/]+|[^]/y);
  }
  return out.replace(/\n{3,}/g, "\n\n");
}

const listed = await tools.list_project_tracked_files({ globs: ["*.js"] });
const read = await tools.read_files({ items: listed.output.entries.map(({ path }) => ({ path })) });

const saved = new Map();
const changes = read.output.items.flatMap(({ path, output }) => {
  const content = strip(output.text);
  if (content === output.text) return [];
  const folder = path.split(/\//)[0];
  saved.set(folder, (saved.get(folder) ?? 0) + output.text.length - content.length);
  return { kind: "write", path, content, expected_read_revision: output.read_revision };
});

const edit = await tools.edit_project_files({ changes });
if (!edit.success) throw new Error(edit.error);
return [...saved].map(([folder, bytes]) => `${folder}: ${(bytes / 1024).toFixed(1)} KiB`);
