import { applyPatch, createTwoFilesPatch, diffJson, diffWords, parsePatch, reversePatch } from "diff";

export default ({ docs, manifests }) => {
  const before = docs["editing.md"];
  const after = before.replaceAll("revision", "version").replace(/^\| `invalid.*\n/gm, "");
  const patch = createTwoFilesPatch("a/editing.md", "b/editing.md", before, after);
  const manifest = JSON.parse(manifests[0]);
  return [
    patch,
    applyPatch(before, patch),
    applyPatch(after, reversePatch(parsePatch(patch)[0])),
    diffWords(before.slice(0, 1500), after.slice(0, 1500)),
    diffJson(manifest, { ...manifest, version: "0.0.0", scripts: undefined }),
  ];
};
