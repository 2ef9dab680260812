import { parse } from "acorn";

export default ({ sources }) => {
  const onComment = [];
  const tree = parse(sources.range, { ecmaVersion: "latest", onComment });
  try {
    return parse(`${sources.debug}\nlet debug;`, { ecmaVersion: "latest" });
  } catch (error) {
    return [tree, onComment, error.message];
  }
};
