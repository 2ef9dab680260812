// Strings of one byte a character and of two, and strings built piece by piece.

import { block, code, expr, guarded, joined, logged, stmt, template } from "../tree.js";
import { convertible, primitive } from "./values.js";

const PIECES = [..."aaabbAZ01 ,-/%éÿµßİıǆΣς中😀ﬁ", "ab", "e\\u0301", "\\ud83d", "\\ude00", "\\n", "\\t",
  "\\x00", "\\xa0", "\\x85", "\\ufeff", "\\u2028", "$&", "%C3%A9"];

export const text = (r, most = 7) => expr`"${joined("", r.some(0, most, () => r.pick(PIECES)))}"`;
const latin = (r) => expr`"${joined("", r.some(0, 4, () => r.pick([..."aabABéÉz019_- ."])))}"`;
const index = (r) => r.word('0 1 1 2 3 5 -1 -3 99 1.9 NaN Infinity -Infinity undefined null "2"');
const needle = (r) => r.oneOf(() => text(r, 1), () => text(r, 1), () => expr`s.slice(1, 3)`, () => primitive(r));

function transformed(r, s) {
  return r.oneOf(
    () => expr`${s}.${r.word("slice substring substr")}(${index(r)}${r.maybe(`, ${index(r)}`)})`,
    () => expr`${s}.${r.word("toUpperCase toLowerCase trim trimStart trimEnd toWellFormed toLocaleLowerCase")}()`,
    () => expr`${s}.${r.word("padStart padEnd")}(${r.int(0, 12)}${r.maybe(code`, ${text(r, 2)}`)})`,
    () => expr`${s}.repeat(${r.word("0 1 2 2.5 -1")})`,
    () => expr`${s}.normalize(${r.maybe(`"${r.word("NFC NFD NFKC NFKD nfc")}"`, 0.8)})`,
    () => expr`${s}.${r.word("replace replaceAll")}(${needle(r)}, ${r.pick([text(r, 2), '"$`$$$\'"', "log"])})`,
    () => expr`${s}.split(${needle(r)}).reverse().join(${needle(r)})`,
    () => expr`${s}.concat(${text(r)}, ${primitive(r)})`,
    () => expr`(${s} + ${r.pick([text, primitive, convertible])(r)})`,
    () => template("<", expr`${s}`, r.word("\\u{1F600} \\x41 é \\` \\${"), primitive(r)),
    () => expr`${r.word("encodeURIComponent encodeURI decodeURIComponent decodeURI escape unescape")}(${s})`,
    () => expr`String.${r.word("fromCharCode fromCodePoint")}(${r.word("65 233 256 0xd83d 0x1f600 -1 1.5")}, 97)`,
  );
}

const question = (r, s) =>
  r.oneOf(
    () => expr`${s}.${r.word("indexOf lastIndexOf includes startsWith endsWith")}(${needle(r)}, ${index(r)})`,
    () => expr`${s}.${r.word("at charAt charCodeAt codePointAt")}(${index(r)})`,
    () => expr`${s}.split(${needle(r)}${r.maybe(`, ${index(r)}`)})`,
    () => expr`[${s}[${index(r)}], ${s}.length, ${s}.isWellFormed(), [...${s}].length]`,
    () => expr`${s} ${r.word("< <= === == >")} ${text(r, 2)}`,
    // The same text, reached by way of a wider string, must be the same key.
    () => expr`[new Set([s]).has(("中" + s).slice(1)), { [s]: 1 }[(s + "中").slice(0, -1)]]`,
    () => expr`${latin(r)}.localeCompare(${latin(r)}${r.maybe(`, "en", { ${collation(r)} }`)})`,
  );

const collation = (r) => r.pick(["numeric: true", 'sensitivity: "base"', 'sensitivity: "accent"']);

/** An engine that appends in place must not change a value that was kept earlier. */
function building(r) {
  const place = r.word("out out captured box.out parts[0]");
  const piece = () => r.oneOf(() => text(r, 3), () => expr`i`, () => expr`"0123456789".repeat(${r.int(1, 30)})`);
  const sometimes = (step) => stmt`if (i % ${r.int(2, 30)} === 1) ${step}`;
  const step = () =>
    r.oneOf(
      () => stmt`${place} += ${piece()};`,
      () => stmt`${place} = ${r.pick([code`${place} + ${piece()}`, code`${piece()} + ${place}`])};`,
      () => sometimes(stmt`kept.push(${place}${r.maybe(code` += ${piece()}`)});`),
      () => sometimes(stmt`kept.push(${place} + "left", ${place} + "right");`),
      () => sometimes(stmt`${place} = ${r.pick(["kept[0] ?? ''", `${place}.slice(0, -3)`, "i", "null"])};`),
      () => sometimes(stmt`${place} += (${place} = ${piece()}, ${piece()});`),
      () => sometimes(stmt`kept.push(typeof ${place} + ${place}?.length + peek());`),
      () => stmt`if (i === 3) ${place} += ${r.pick([convertible(r), place, "Symbol()"])};`,
    );
  const turn = block(stmt`${place} += ${piece()};`, r.some(1, 3, step));
  return [
    stmt`let out = ${text(r)}, captured = "", box = { out: "" }, parts = [""], kept = [];`,
    stmt`const peek = () => String(captured).slice(-2);`,
    guarded(stmt`for (let i = 0; i < ${r.pick([5, 40, 150])}; i++) ${turn}`),
    stmt`for (const it of [...kept.slice(0, 3), ...kept.slice(-3), ${place}].map(String))
      log(it.length, it.slice(0, 20), it.substr(it.length / 2, 20), it.slice(-20));`,
  ];
}

export function strings(r) {
  if (r.chance(0.3)) return building(r);
  const step = () =>
    r.oneOf(
      () => logged(expr`s = ${transformed(r, "s")}.slice(0, 60)`),
      () => logged(transformed(r, transformed(r, text(r)))),
      () => logged(question(r, r.chance(0.7) ? "s" : text(r))),
    );
  return [stmt`let s = ${text(r, 10)};`, ...r.some(4, 9, step)];
}
