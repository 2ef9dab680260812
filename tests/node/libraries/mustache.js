import Mustache from "mustache";

const PAGE = "{{#packages}}\n<h2>{{name}} {{version}}</h2>\n  {{> details}}\n{{/packages}}";
const details = "{{repository.url}} {{{description}}}\n{{#keywords}}{{.}}, {{/keywords}}{{^keywords}}-{{/keywords}}\n";

export default ({ manifests }) =>
  Mustache.render(PAGE, { packages: manifests.map((text) => JSON.parse(text)) }, { details });
