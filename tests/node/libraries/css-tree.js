import generate from "css-tree/generator";
import parse from "css-tree/parser";
import walk from "css-tree/walker";

export default ({ css }) => {
  const tree = parse(css, { positions: true });
  const declarations = [];
  walk(tree, (node, item, list) => {
    if (node.type !== "Declaration") return;
    declarations.push([node.property, node.loc.start.line, generate(node.value)]);
    if (node.property.startsWith("margin")) list?.remove(item);
  });
  return [declarations, generate(tree)];
};
