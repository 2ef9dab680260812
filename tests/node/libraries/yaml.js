import { parse, parseDocument, stringify } from "yaml";

export default ({ manifests, readmes }) => {
  const written = stringify(JSON.parse(manifests[0]), { lineWidth: 40 });
  const document = parseDocument(`# Kept\nbase: &base {a: 1, b: [0x1f, .inf, ~, 1e3]}\ncopy: *base\n${written}`);
  document.setIn(["scripts", "added"], readmes.yaml.slice(0, 900));
  document.delete("keywords");
  const broken = parseDocument("a: [1\nb: 'x").errors.map((error) => error.message);
  return [written, String(document), parse(String(document)), broken];
};
