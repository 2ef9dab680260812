"use strict";
// Numbers as en-US writes them. What could come out otherwise than in Node is refused.

const {
  allowOnly,
  checkMatcher,
  choice,
  count,
  readLocales,
  readOptions,
  unsupported,
} = require("./locale-options.js");

/**
 * Digits with no zero at either end, and how many places stand before the point. Zero has no digits.
 * @typedef {{digits: string, point: number}} Decimal
 * @typedef {import("./locale-options.js").Options} Options
 */

/** @type {Record<string, string>} */
const CURRENCY_SIGNS = {
  ...{ USD: "$", EUR: "€", GBP: "£", JPY: "¥", INR: "₹", KRW: "₩", ILS: "₪", VND: "₫", PHP: "₱", CNY: "CN¥" },
  ...{ AUD: "A$", BRL: "R$", CAD: "CA$", HKD: "HK$", MXN: "MX$", NZD: "NZ$", TWD: "NT$" },
};
const SHOWN_BY_CODE = "AED ARS CHF CZK DKK EGP MYR NGN NOK PLN RON RUB SAR SEK SGD THB TRY UAH ZAR".split(" ");
const WITHOUT_CENTS = ["JPY", "KRW", "VND"];
const SHORT_UNITS = ["", "K", "M", "B", "T"];
const LONG_UNITS = ["", " thousand", " million", " billion", " trillion"];
const DIRECTIONS = ["ceil", "floor", "expand", "trunc"];
const ROUNDING_MODES = [...DIRECTIONS, "halfCeil", "halfFloor", "halfExpand", "halfTrunc", "halfEven"];

const DECIMAL = /^[+-]?(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i;

/** @type {(digits: string, point: number) => Decimal} */
function trim(digits, point) {
  let start = 0;
  let end = digits.length;
  while (digits[start] === "0") start++;
  while (end > start && digits[end - 1] === "0") end--;
  return start === end ? { digits: "", point: 1 } : { digits: digits.slice(start, end), point: point - start };
}

/** @param {string} text */
function toDecimal(text) {
  const parts = DECIMAL.exec(text) ?? DECIMAL.exec(String(BigInt(text))) ?? [];
  return trim(parts[1] + parts[2], parts[1].length + Number(parts[3] ?? 0));
}

/**
 * Rounds the decimal digits, so that 1.005 gives 1.01 where `toFixed` gives 1.00.
 * @type {(decimal: Decimal, kept: number, mode: string, isNegative: boolean) => Decimal}
 */
function round(decimal, kept, mode, isNegative) {
  const { digits, point } = decimal;
  if (digits === "" || kept >= digits.length) return decimal;
  const head = BigInt(digits.slice(0, Math.max(kept, 0)) || 0);
  const rest = kept < 0 ? "0" : digits.slice(kept);
  const way = mode.replace("half", "").toLowerCase();
  const leansOut = way === "even" ? head % 2n === 1n : way === "expand" || way === (isNegative ? "floor" : "ceil");
  const goesOut = mode.startsWith("half") && rest !== "5" ? rest > "5" : leansOut;
  const rounded = String(goesOut ? head + 1n : head);
  return trim(rounded, point - kept + rounded.length);
}

/**
 * What stands before the digits, and the places that the currency has.
 * @param {Options} options
 * @param {boolean} isMoney
 */
function readCurrency(options, isMoney) {
  const code = options.currency === undefined ? undefined : `${options.currency}`.toUpperCase();
  if (code !== undefined && !/^[A-Z]{3}$/.test(code)) throw new RangeError(`Invalid currency code: ${code}`);
  if (isMoney && code === undefined) throw new TypeError("the style currency needs the option currency");
  allowOnly(options, "currencyDisplay", "symbol", "code");
  allowOnly(options, "currencySign", "standard");
  if (!isMoney || code === undefined) return undefined;
  if (!CURRENCY_SIGNS[code] && !SHOWN_BY_CODE.includes(code)) {
    throw unsupported(`the currency ${code}`, "Format the number alone, and add the sign");
  }
  const sign = `${options.currencyDisplay}` === "code" ? undefined : CURRENCY_SIGNS[code];
  return { sign: sign ?? code, gap: sign ? "" : "\u00a0", places: WITHOUT_CENTS.includes(code) ? 0 : 2 };
}

/**
 * How many digits are shown: significant ones, or else places after the point.
 * @type {(options: Options, least: number, most: number) => {isSignificant: boolean, least: number, most: number}}
 */
function readPrecision(options, least, most) {
  const isSignificant =
    options.minimumSignificantDigits !== undefined || options.maximumSignificantDigits !== undefined;
  if (isSignificant) {
    const fewest = count(options, "minimumSignificantDigits", 1, 21) ?? 1;
    return { isSignificant, least: fewest, most: count(options, "maximumSignificantDigits", fewest, 21) ?? 21 };
  }
  const fewest = count(options, "minimumFractionDigits", 0, 20);
  const limit = count(options, "maximumFractionDigits", fewest ?? 0, 20) ?? Math.max(most, fewest ?? 0);
  return { isSignificant, least: fewest ?? Math.min(least, limit), most: limit };
}

/**
 * How long the whole part must be to get commas.
 * @type {(options: Options, isCompact: boolean) => number}
 */
function readGrouping(options, isCompact) {
  const { useGrouping } = options;
  if (useGrouping === true) return 4;
  if (useGrouping !== undefined && !useGrouping) return Infinity;
  const word = choice(options, "useGrouping", ["auto", "always", "min2", "true", "false"]);
  return word === "min2" || (isCompact && word !== "always") ? 5 : 4;
}

/** @param {string} whole */
function group(whole) {
  let text = whole.slice(0, whole.length % 3 || 3);
  for (let at = text.length; at < whole.length; at += 3) text += "," + whole.slice(at, at + 3);
  return text;
}

/**
 * A string is taken digit for digit, and must be one that `Number` reads.
 * @type {(locales: unknown, options: unknown) => (value: number | bigint | string) => string}
 */
exports.numberFormatter = (locales, given) => {
  const locale = readLocales(locales)[0] ?? "en";
  const options = readOptions(given);
  checkMatcher(options);
  allowOnly(options, "numberingSystem", "latn");
  allowOnly(options, "style", "decimal", "percent", "currency");
  const isPercent = `${options.style}` === "percent";
  const currency = readCurrency(options, `${options.style}` === "currency");
  allowOnly(options, "unit");
  choice(options, "unitDisplay", ["short", "narrow", "long"]);
  allowOnly(options, "notation", "standard", "compact");
  allowOnly(options, "roundingPriority", "auto");
  allowOnly(options, "roundingIncrement", "1");
  const isCompact = `${options.notation}` === "compact";
  const isLong = choice(options, "compactDisplay", ["short", "long"]) === "long";
  const width = count(options, "minimumIntegerDigits", 1, 21) ?? 1;
  const { isSignificant, least, most } = readPrecision(
    options,
    currency?.places ?? 0,
    currency?.places ?? (isPercent ? 0 : 3),
  );
  const hasPlaces = options.minimumFractionDigits !== undefined || options.maximumFractionDigits !== undefined;
  const isRough = isCompact && !isSignificant && !hasPlaces;
  const mode = choice(options, "roundingMode", ROUNDING_MODES) ?? "halfExpand";
  const stripsZeros = choice(options, "trailingZeroDisplay", ["auto", "stripIfInteger"]) === "stripIfInteger";
  const signs = choice(options, "signDisplay", ["auto", "never", "always", "exceptZero", "negative"]) ?? "auto";
  const groupsFrom = readGrouping(options, isCompact);

  if (isCompact && isPercent) throw unsupported("the notation compact for a percentage", "Leave the notation out");
  // These two differ from en-US only in currencies and units.
  const isAlike = (locale === "en-gb" || locale === "en-ca") && !currency && !isCompact;
  if (!isAlike && !["en", "en-us", "default"].includes(locale)) {
    throw unsupported(`this number format in the locale ${locale}`, 'Use "en-US", and replace the marks that differ');
  }
  const units = isLong && !currency ? LONG_UNITS : SHORT_UNITS;

  /** @type {(decimal: Decimal, isNegative: boolean) => Decimal} */
  const shorten = (decimal, isNegative) => {
    const kept = isRough ? Math.max(decimal.point, 2) : isSignificant ? most : decimal.point + most;
    return round(decimal, kept, mode, isNegative);
  };
  /** @param {number} point */
  const unitAt = (point) => (isCompact ? Math.min(Math.max(Math.floor((point - 1) / 3), 0), units.length - 1) : 0);

  /** @type {(text: string, isNegative: boolean) => {body: string, isZero: boolean}} */
  const write = (text, isNegative) => {
    const exact = toDecimal(text);
    if (isPercent && exact.digits) exact.point += 2;
    let unit = unitAt(exact.point);
    let { digits, point } = shorten({ digits: exact.digits, point: exact.point - 3 * unit }, isNegative);
    // 999,999 rounds up into the next unit.
    if (unitAt(point + 3 * unit) > unit) {
      unit++;
      ({ digits, point } = shorten({ digits, point: point - 3 }, isNegative));
    }
    const whole = (point > 0 ? digits.slice(0, point).padEnd(point, "0") : "").padStart(width, "0");
    const places = point > 0 ? digits.slice(point) : "0".repeat(-point) + digits;
    const isBare = isRough || (stripsZeros && places === "");
    const fraction = isBare ? places : places.padEnd(isSignificant ? least - point : least, "0");
    const body = (whole.length >= groupsFrom ? group(whole) : whole) + (fraction && "." + fraction) + units[unit];
    return { body: (currency?.gap ?? "") + body, isZero: digits === "" };
  };

  return (value) => {
    const number = Number(value);
    const isNegative = number < 0 || Object.is(number, -0);
    const { body, isZero } =
      typeof value === "bigint" || Number.isFinite(number)
        ? write(String(value), isNegative)
        : { body: Number.isNaN(number) ? "NaN" : "∞", isZero: Number.isNaN(number) };
    const isUnsigned = signs === "never" || (isZero && (signs === "exceptZero" || signs === "negative"));
    const sign = isUnsigned ? "" : isNegative ? "-" : signs === "always" || signs === "exceptZero" ? "+" : "";
    return sign + (currency?.sign ?? "") + body + (isPercent ? "%" : "");
  };
};
