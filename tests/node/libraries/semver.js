import semver from "semver";

export default ({ manifests, cargoLock }) => {
  const versions = [...cargoLock.matchAll(/^version = "(.*)"$/gm)].map((match) => match[1]).slice(0, 60);
  const wanted = manifests.map((text) => JSON.parse(text)).flatMap((it) => Object.values(it.devDependencies ?? {}));
  const ranges = [...wanted.slice(0, 25), ">=1.2 <2 || ~0.3", "1.x - 2"].filter((range) => semver.validRange(range));
  return [
    semver.rsort([...versions]).map((version) => semver.inc(version, "preminor", "rc")),
    ranges.map((range) => [semver.validRange(range), semver.maxSatisfying(versions, range), semver.minVersion(range)]),
    ranges.map((range) => [semver.intersects(range, "^1 || ^4"), semver.subset(range, ">=2")]),
  ];
};
