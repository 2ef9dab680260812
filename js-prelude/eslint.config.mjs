// Paths are relative to the repository's root, which is where `.ci/prelude.sh` runs ESLint.
import js from "@eslint/js";
import globals from "globals";

const CELL_GLOBALS = `tools text input console sleep queueMicrotask performance structuredClone
  setTimeout clearTimeout setInterval clearInterval setImmediate clearImmediate
  TextEncoder TextDecoder atob btoa URL URLSearchParams Buffer crypto require`.split(/\s+/);

const CODEMODS = "tests/node/codemods/*.js";

/** A cell is the body of an async function. Opening that on the first line keeps the line numbers. */
const asCell = (code) => ({ filename: "body.cell", text: `(async () => {${code}\n})();` });
const postprocess = (messages) => messages.flat();

const cellFile = { preprocess: (code) => [asCell(code.replace(/^#!.*/, ""))], postprocess };
const cellsInMarkdown = {
  preprocess: (page) =>
    [...page.matchAll(/^```js$([^]*?)^```$/gm)].map((block) =>
      asCell(page.slice(0, block.index).replace(/[^\n]/g, "") + block[1]),
    ),
  postprocess,
};

export default [
  // The Node package has a configuration of its own, for TypeScript.
  { ignores: ["**/target/", "fixtures/", "sdk/node/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { files: ["**/*.mjs", "tests/clients/*.js"], languageOptions: { globals: globals.node } },
  { files: ["tests/node/**/*.js"], ignores: [CODEMODS], languageOptions: { globals: globals.node } },
  { files: ["js-prelude/*.js"], languageOptions: { sourceType: "commonjs", globals: { host: "readonly" } } },
  { files: ["examples/**/*.js", CODEMODS], processor: cellFile },
  { files: ["**/*.md"], processor: cellsInMarkdown },
  {
    files: ["**/*.cell"],
    languageOptions: {
      sourceType: "script",
      globals: Object.fromEntries(CELL_GLOBALS.map((name) => [name, "readonly"])),
    },
  },
];
