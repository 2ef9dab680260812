import assert from "node:assert/strict";

/** Shows only the place where two long texts part. */
export function assertSameText(actual, expected, name) {
  if (actual === expected) return;
  let at = 0;
  while (actual[at] === expected[at]) at++;
  const around = (text) => JSON.stringify(text.slice(Math.max(0, at - 100), at + 100));
  assert.fail(`${name} differs at ${at}\nNode:     ${around(expected)}\ncellgate: ${around(actual)}`);
}
