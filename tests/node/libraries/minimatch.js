import { braceExpand, Minimatch, minimatch } from "minimatch";

const GLOBS = ["**/*.js", "*/README.md", "semver/{classes,ranges}/*.js", "**/!(index).js", "**/[a-f]*.@(js|json)",
  "!**/internal/**", "yaml/**/schema/*/????.js", "**/[[:upper:]]*", "./semver//bin/../*.js", "**/*-+([0-9]).[0-9]/*"];

export default ({ paths }) => [
  GLOBS.map((glob) => [new Minimatch(glob).set.flat().map(String), minimatch.match(paths, glob)]),
  minimatch.match(paths, "readme.*", { matchBase: true, nocase: true }),
  braceExpand("src/{a,b{1..3},c\\/d}/{08..11}.js"),
];
