import { XMLBuilder, XMLParser, XMLValidator } from "fast-xml-parser";

export default ({ manifests }) =>
  manifests.slice(0, 8).map((text) => {
    const { name, version, description, keywords, repository } = JSON.parse(text);
    const options = { ignoreAttributes: false, format: true };
    const fields = { "@_name": name, version, description, keywords, repository };
    const xml = new XMLBuilder(options).build({ package: fields });
    return [xml, new XMLParser(options).parse(xml), XMLValidator.validate(xml.replace("</version>", "</other>"))];
  });
