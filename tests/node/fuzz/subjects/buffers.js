// Typed arrays and a DataView over one buffer, which may change its size under them.

import { block, code, commas, expr, guarded, logged, stmt } from "../tree.js";
import { convertible, iterable, primitive } from "./values.js";

const SMALL = "Int8 Uint8 Int16 Uint16 Int32 Uint32 Float32 Float64";
const BIG = "BigInt64 BigUint64";

const index = (r) => expr`${r.word('0 0 1 1 2 3 4 8 -1 -2 1.9 99 Infinity -Infinity undefined NaN "1" round')}`;
const indexes = (r, most) => r.some(0, most, () => (r.chance(0.9) ? index(r) : convertible(r, index(r))));

// The bits of a stored NaN are the engine's choice, and another view would show them. So no item converts to one.
// docs/scripts.md lists that 8 and 16 bits are wrong from 2 ** 63 on.
const item = (r, big) =>
  expr`${r.word(
    big
      ? '0n 1n 7n -1n 255n 2n**63n 2n**64n+3n -(2n**63n)-1n "12" true'
      : `0 1 2 7 -1 -0 0.5 1.5 2.5 -1.9 127 128 254.5 256 -129 65537 2147483648 4294967297 -2147483649 16777217
        2**62 -(2**63) 1e-46 Infinity "3" null true`,
  )}`;
const items = (r, big) => commas(r.some(0, 4, () => item(r, big)));

const kindOf = (r, { big }) => `${r.word(big ? BIG : `${SMALL} Uint8Clamped`)}Array`;

function view(r, at) {
  const kind = kindOf(r, at);
  const apart = () => expr`${kind}.of(${items(r, at.big)})`;
  // In the shared buffer, the bytes of an integer could be read as a NaN and stored again.
  if (kind.startsWith("Float")) return apart();
  return r.oneOf(
    () => expr`new ${kind}(buffer)`,
    () => expr`new ${kind}(buffer, ${r.word("0 8 8 16")}${r.maybe(`, ${r.int(0, 2)}`)})`,
    apart,
    () => expr`new (class Sub extends ${kind} {})(buffer, 8)`,
  );
}

function made(r, at) {
  const kind = kindOf(r, at);
  const source = () =>
    r.oneOf(
      () => expr`${r.word("a b")}`,
      () => expr`[${items(r, at.big)}]`,
      () => expr`{ length: 1, 0: ${item(r, at.big)} }`,
      () => iterable(r),
    );
  return r.oneOf(
    () => expr`new ${kind}(${r.word('0 3 1.5 -1 "2" null undefined NaN')})`,
    () => expr`new ${kind}(buffer, ${index(r)}, ${index(r)})`,
    () => expr`new ${kind}(${source()})`,
    () => expr`${kind}.from(${source()}${r.maybe(", (value, i) => log(i, value)")})`,
    () => expr`new Uint8Array(buffer.slice(${commas(indexes(r, 2))}))`,
    () => expr`new DataView(buffer, ${index(r)}, ${index(r)}).byteLength`,
  );
}

function change(r, at) {
  const [it, value] = [r.word("a a b"), item(r, at.big)];
  const accessor = r.word(`${SMALL} ${BIG}`);
  return r.oneOf(
    () => expr`${it}[${r.int(0, 4)}] = ${r.chance(0.8) ? value : convertible(r, value)}`,
    () => expr`${it}[${r.int(0, 1)}]${r.word("|= ^= &=")} ${value}`,
    () => expr`${it}[${r.word('-1 1.5 "-0" -0 "1e3" "01" 99 "Infinity" "p"')}] = ${value}`,
    () => expr`${it}.set(${r.pick(["a", "b", "a.subarray(1)", code`[${items(r, at.big)}]`])}, ${index(r)})`,
    // Node ignores the end if the start is `undefined`, against the standard.
    () => expr`${it}.fill(${value}${r.maybe(code`, ${r.word("0 1 -2 1.9 99 null")}, ${index(r)}`, 0.7)})`,
    () => expr`${it}.copyWithin(${commas(indexes(r, 3))})`,
    () => expr`${it}.reverse()`,
    () => expr`data.set${accessor}(${index(r)}, ${item(r, accessor.startsWith("Big"))}${r.maybe(", true")})`,
    () => expr`Reflect.defineProperty(${it}, ${index(r)}, { value: ${value}, enumerable: ${r.chance(0.7)} })`,
    () => expr`Reflect.deleteProperty(${it}, ${index(r)})`,
    () => expr`b = ${view(r, at)}`,
    () => expr`b = a.subarray(${commas(indexes(r, 2))})`,
    at.resizable && (() => expr`buffer.resize(${r.word("0 8 16 24 32 40 41")})`),
  );
}

function look(r, at) {
  const [it, sought] = [r.word("a a b"), r.pick([primitive(r), "a[1]"])];
  const visitor = r.word("forEach some every filter find findIndex findLast findLastIndex");
  return r.oneOf(
    () => expr`[${it}.length, ${it}.byteLength, ${it}.byteOffset, ${it}.buffer === buffer, ${it}.constructor]`,
    () => expr`[${it}[${index(r)}], ${it}.at(${index(r)}), ${index(r)} in ${it}]`,
    () => expr`${it}.${r.word("indexOf lastIndexOf includes")}(${commas(sought, indexes(r, 1))})`,
    () => expr`${it}.${r.word("slice subarray")}(${commas(indexes(r, 2))})`,
    () => expr`${it}.with(${index(r)}, ${item(r, at.big)})`,
    () => expr`${it}.${r.word('join() join("") toString() toReversed() toSorted() entries().next()')}`,
    () => expr`${it}.${visitor}((value, i) => log(i, value) ${r.word("> < ==")} 3)`,
    () => expr`${it}.map((value, i) => (i % 2 ? value : ${item(r, at.big)}))`,
    () => expr`${it}.${r.word("reduce reduceRight")}((sum, value) => sum + value)`,
    () => expr`${r.word("JSON.stringify Object.keys Array.from [].concat ArrayBuffer.isView Object.isFrozen")}(${it})`,
    () => expr`data.get${r.word(`${SMALL} ${BIG}`)}(${index(r)}${r.maybe(", true")})`,
    () => expr`[data.byteLength, data.byteOffset, buffer.byteLength, buffer.maxByteLength, buffer.resizable]`,
    () => made(r, at),
    () => expr`new ${kindOf(r, at)}(${it})`,
  );
}

export function buffers(r) {
  const at = { big: r.chance(0.2), resizable: r.chance(0.3) };
  const step = () => logged(r.chance(0.45) ? change(r, at) : look(r, at));
  const walk = () => guarded(stmt`for (const value of a) ${block(stmt`if (!fuel()) break;`, "log(value);", step())}`);
  return [
    stmt`const buffer = new ArrayBuffer(32${at.resizable ? ", { maxByteLength: 40 }" : ""});`,
    stmt`const bytes = new Uint8Array(buffer), data = new DataView(buffer, ${r.word("0 3 8")}${r.maybe(", 12")});`,
    stmt`for (let i = 0; i < 32; i++) bytes[i] = (i * ${r.int(1, 99)} + round) % 127;`,
    stmt`let a = ${view(r, at)}, b = ${view(r, at)};`,
    ...r.some(4, 9, () => (r.chance(0.08) ? walk() : step())),
    stmt`log(bytes.join(), a, b);`,
  ];
}
