// Numbers to text and back, arithmetic at the edges of 32 and 53 bits, and Math.

import { commas, expr, joined, logged, stmt } from "../tree.js";

const EDGES = `0 -0 1 -1 0.5 -0.5 1.5 2.5 -2.5 0.1 1.005 1.45 8.345 0.49999999999999994 999.9995 255 1e-6 1e-7 1e21
  1e20 123456789012345680000 2147483647 2147483648 -2147483648 4294967295 9007199254740991 9007199254740993 5e-324
  1.7976931348623157e308 NaN Infinity -Infinity 1_000 0b11 0o17 0xff`;

const digits = (r, most) => r.some(1, most, () => r.int(0, 9)).join("");

const number = (r) =>
  expr`(${r.oneOf(
    () => r.word(EDGES),
    () => r.int(-40, 40),
    () => `${r.maybe("-", 0.3)}${r.int(0, 99999)}.${digits(r, 3)}${r.maybe("5")}`,
    () => `${r.int(1, 9)}.${digits(r, 17)}e${r.int(-25, 25)}`,
    () => r.fraction() * r.pick([1, 10, 1e6]),
  )})`;

const bigint = (r) => expr`(${r.maybe("-", 0.3)}${r.int(1, 9)}${r.maybe(digits(r, 25), 0.7)}n)`;

function numeral(r) {
  const core = r.oneOf(
    () => digits(r, 24),
    () => `${r.maybe(digits(r, 4), 0.8)}.${r.maybe(digits(r, 20), 0.8)}`,
    () => `${digits(r, 3)}${r.word("e E e+ e-")}${r.maybe(digits(r, 3), 0.9)}`,
    () => r.word("0x1F 0X 0b101 0o17 0x-1 0x+1 017 1_000 1,5 Infinity infinity inf NaN zz ffffffffffffffffff ١"),
    () => "",
  );
  const space = () => r.maybe(r.pick([" ", "\\n", "\\xa0", "\\ufeff", "\\x85"]), 0.2);
  const [sign, junk] = [r.maybe(r.word("- + --"), 0.3), r.maybe(r.word("px n . e"), 0.15)];
  return expr`"${joined("", space(), sign, core, junk, space())}"`;
}

const style = (r) =>
  r.pick(["", `maximumFractionDigits: ${r.int(0, 5)}`, `minimumFractionDigits: ${r.int(0, 5)}`, 'style: "percent"',
    'style: "currency", currency: "USD"', 'notation: "compact"', "useGrouping: false"]);

function operation(r) {
  const x = () => r.pick(["x", "y", number(r)]);
  return r.oneOf(
    () => expr`${x()}.toFixed(${r.word("0 1 2 2 3 10 20 50 100 101 undefined")})`,
    () => expr`${x()}.${r.word("toPrecision toExponential")}(${r.word("0 1 2 3 7 16 21 40 undefined")})`,
    () => expr`${x()}.toString(${r.word("2 3 8 10 16 16 36 37 undefined")})`,
    () => expr`${x()}.toLocaleString("en-US", { ${style(r)} })`,
    () => expr`${r.word("Number parseFloat parseInt + BigInt")}(${numeral(r)})`,
    () => expr`parseInt(${r.pick([numeral(r), x()])}, ${r.word("0 2 8 10 16 36 37")})`,
    () => expr`${x()} ${r.word("+ - * / % | & ^ << >> >>>")} ${x()}`,
    () => expr`${r.word("x++ --y -x ~y x*=y x%=y y/=x")}`,
    () => expr`Number.${r.word("isInteger isSafeInteger isFinite")}(${x()})`,
    () => expr`Math.${r.word("round floor ceil trunc sign abs fround clz32 sqrt")}(${x()})`,
    () => expr`Math.${r.word("min max imul")}(${commas(r.some(0, 3, x))})`,
    () => expr`${bigint(r)} ${r.word("+ - * / % & | ^ < ==")} ${bigint(r)}`,
    () => expr`${bigint(r)} ${r.word("< >= ==")} ${r.pick([x(), `"${digits(r, 24)}"`])}`,
    () => expr`${bigint(r)} ${r.word("<< >> **")} ${r.int(-3, 70)}n`,
    () => expr`[Number(${bigint(r)}), ${bigint(r)}.toString(${r.int(2, 36)}), BigInt(Math.trunc(${x()}))]`,
    () => expr`BigInt.${r.word("asIntN asUintN")}(${r.word("0 1 8 32 64")}, ${bigint(r)})`,
    () => expr`${r.word("Int32Array Uint8ClampedArray Uint32Array Float32Array")}.of(${x()})[0]`,
  );
}

export function numbers(r) {
  return [stmt`let x = ${number(r)}, y = ${number(r)};`, ...r.some(4, 9, () => logged(operation(r)))];
}

/** The functions whose last digit the standard leaves to the engine. */
export function math(r) {
  const exact = "tan asin acos atan atanh exp expm1 log log2 log10 log1p";
  // Here a cell's last digit is not always Node's, as docs/scripts.md says, so fewer digits are compared.
  const close = () =>
    r.oneOf(
      () => expr`Math.${r.word("sin cos sinh cosh tanh asinh acosh cbrt")}(${number(r)})`,
      () => expr`Math.pow(${number(r)}, ${number(r)})`,
      () => expr`${r.pick([2, 10, number(r)])} ** ${r.int(-30, 30)}`,
    );
  const call = () =>
    r.oneOf(
      () => expr`Math.${r.word(exact)}(${number(r)})`,
      () => expr`Math.${r.word(exact)}(${number(r)} + round)`,
      () => expr`Math.${r.word("atan2 hypot")}(${number(r)}, ${number(r)})`,
      () => expr`Math.fround(${close()})`,
    );
  return r.some(2, 5, () => logged(call()));
}
