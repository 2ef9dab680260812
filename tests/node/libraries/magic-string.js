import MagicString from "magic-string";

export default ({ sources }) => {
  const edited = new MagicString(sources.re);
  for (const { index } of sources.re.matchAll(/\bcreateToken\b/g)) edited.overwrite(index, index + 11, "définir");
  edited.replaceAll(/\/\/ ## (.*)/g, "/* $1 */");
  edited.indent("\t").prepend("(() => {\n").append("})();\n");
  return [edited.toString(), edited.generateMap({ source: "lib/re.js", hires: "boundary" }).toString()];
};
