import JSON5 from "json5";

export default ({ manifests }) =>
  manifests.slice(0, 4).map((text) => {
    const written = JSON5.stringify(JSON5.parse(text), { space: 2 });
    return [written, JSON5.parse(`// A comment\n[${written}, 0xff, +.5, 'a\\\nb\\u00e9',]`)];
  });
