import picomatch from "picomatch/posix.js";

const GLOBS = ["**/*.js", "*/*.{md,json}", "semver/(classes|ranges)/*", "**/!(index).js", "**/[a-f]*", "!yaml/**"];

export default ({ paths }) =>
  GLOBS.map((glob) => [picomatch.makeRe(glob).source, picomatch.scan(glob), paths.filter(picomatch(glob))]);
