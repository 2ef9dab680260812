import { marked } from "marked";

export default ({ docs, readmes }) => [marked.parse(docs["scripts.md"]), marked.lexer(readmes.yaml.slice(0, 3000))];
