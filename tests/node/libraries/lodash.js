import _ from "lodash";

export default ({ manifests, paths, docs }) => {
  const packages = manifests.map((text) => JSON.parse(text));
  const words = _.words(docs["configuration.md"]);
  return [
    _.merge({}, ..._.cloneDeep(packages).map((it) => _.pick(it, "scripts", "repository", "engines"))),
    _.orderBy(packages, ["license", "name"], ["desc", "asc"]).map(_.template("<%- name %>@${version} <%= license %>")),
    _(words).map(_.toLower).countBy().toPairs().sortBy(1).takeRight(20).value(),
    _.mapValues(_.groupBy(paths, (path) => path.split("/")[0]), (group) => _.take(group, 9).map(_.camelCase)),
    paths.slice(0, 40).reduce((tree, path) => _.set(tree, path.split("/"), _.round(path.length / 3, 2)), {}),
    packages.map((it) => [_.isEqual(it, _.cloneDeep(it)), _.truncate(it.description, { separator: /\/| / })]),
  ];
};
