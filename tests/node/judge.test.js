// The judge can fail. The engines here are Node with a fault put in.

import assert from "node:assert/strict";
import { test } from "node:test";

import { campaign } from "./fuzz/campaign.js";
import { inNode } from "./fuzz/engines.js";
import { generate, sourceOf } from "./fuzz/program.js";
import { SUBJECTS } from "./fuzz/subjects/index.js";
import { stmt } from "./fuzz/tree.js";

function run(engine, { subject = SUBJECTS.numbers, each = 12 } = {}) {
  const lines = [];
  const say = (line) => lines.push(line);
  const passed = campaign({ engine, subjects: { subject }, seed: 1, each, shrinks: 1, say });
  return { passed, said: lines.join("\n") };
}

test("an engine that agrees passes", () => {
  const { passed, said } = run(inNode);
  assert.ok(passed, said);
  assert.match(said, /12 ran, 0 refused: all agree/);
});

test("a wrong value is reported, shrunk to its cause, with its seed and both traces", () => {
  const { passed, said } = run((cell) => inNode(cell.replaceAll(".toFixed(", ".toPrecision(")));
  assert.ok(!passed);
  const [, seed, shrunk] = said.match(/--- trace: --subject subject --seed (\d+) --count 1\n([^]*)\nNode:/);
  assert.match(shrunk, /toFixed/);
  assert.equal(shrunk.match(/log\(/g).length, 1, shrunk);
  assert.match(sourceOf(generate(SUBJECTS.numbers, Number(seed))), /toFixed/);
  const [expected, actual] = said.match(/^> .*/gm);
  assert.notEqual(expected, actual);
});

test("a fault that shows only on a later run is found", () => {
  const subject = () => [stmt`log("same");`];
  const { passed } = run((cell) => inNode(cell.replaceAll('"same"', 'round ? "stale" : "same"')), { subject });
  assert.ok(!passed);
});

test("an error in place of a value is told apart, and fails unless it is rare", () => {
  const subject = (r) => [r.chance(0.005) ? stmt`log("rare");` : stmt`log("common");`];
  const throwsAt = (word) => (cell) => inNode(cell.replaceAll(`"${word}"`, "null.x"));
  assert.match(run(throwsAt("rare"), { subject, each: 1000 }).said, /no silent difference, [1-9] differ by an error/);
  assert.match(run(throwsAt("common"), { subject }).said, /FAILED, too many errors/);
});

test("a crash is traced to its program", () => {
  const { passed, said } = run((cell) => (cell.includes("toFixed") ? { failure: "died" } : inNode(cell)));
  assert.ok(!passed);
  assert.match(said, /--- crash: .* --count 1\n[^]*toFixed[^]*cellgate:\ndied/);
});

test("a batch that crashes fails even if each of its programs passes alone", () => {
  const { passed, said } = run((cell, programs) => (programs > 1 ? { failure: "died" } : inNode(cell)));
  assert.ok(!passed);
  assert.match(said, /only with the 9 programs after it/);
});

test("a program on which Node itself dies is counted with those that it refuses", () => {
  const subject = () => [stmt`process.kill(process.pid, "SIGKILL");`];
  assert.match(run(inNode, { subject, each: 2 }).said, /0 ran, 2 refused: FAILED/);
});

test("a result without the traces fails", () => {
  assert.ok(!run(() => ({ result: [] }), { each: 2 }).passed);
});

test("running nothing fails, as does losing many programs to their syntax", () => {
  assert.match(run(inNode, { each: 0 }).said, /FAILED, nothing ran/);
  const subject = (r) => [r.chance(0.3) ? stmt`let let;` : stmt`log(1);`];
  assert.match(run(inNode, { subject }).said, /FAILED, Node refused too many/);
});

test("a seed always gives the same program", () => {
  for (const subject of Object.values(SUBJECTS)) {
    assert.equal(sourceOf(generate(subject, 7)), sourceOf(generate(subject, 7)));
    assert.notEqual(sourceOf(generate(subject, 7)), sourceOf(generate(subject, 8)));
  }
});
