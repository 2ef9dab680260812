import { parse, stringify } from "smol-toml";

const DATES = "when = 1979-05-27T07:32:00-08:00\nday = 1979-05-27\nratio = 6.626e-34\n";

export default ({ cargoToml, cargoLock }) =>
  [cargoToml, cargoLock.split("\n\n").slice(0, 60).join("\n\n"), DATES].map((text) => {
    const data = parse(text);
    return [data, stringify(data)];
  });
