import jsTokens from "js-tokens";

export default ({ sources }) => [sources.re, sources.debug].map((source) => [...jsTokens(source)]);
