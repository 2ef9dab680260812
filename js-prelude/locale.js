"use strict";
// Numbers as en-US writes them, whichever locale is asked for, and the part of `Intl` that rests on that.

/** @type {Record<string, string>} */
const CURRENCY_SIGNS = { USD: "$", EUR: "€", GBP: "£", JPY: "¥", INR: "₹" };
const COMPACT_SUFFIXES = ["", "K", "M", "B", "T"];

/**
 * A number's shortest decimal digits, and how many of them stand before the point.
 * @typedef {{digits: string, point: number}} Decimal
 * @param {number | bigint} magnitude
 * @returns {Decimal}
 */
function toDecimal(magnitude) {
  if (typeof magnitude === "bigint") return { digits: String(magnitude), point: String(magnitude).length };
  const [mantissa, exponent] = magnitude.toExponential().split("e");
  return { digits: mantissa.replace(".", ""), point: Number(exponent) + 1 };
}

/**
 * Rounds half up on the decimal digits, so that 1.005 gives 1.01 where `toFixed` gives 1.00.
 * @type {(decimal: Decimal, places: number) => [whole: string, fraction: string]}
 */
function round({ digits, point }, places) {
  const kept = point + places;
  const scaled = BigInt(digits.padEnd(kept, "0").slice(0, Math.max(kept, 0)) || 0) + (digits[kept] >= "5" ? 1n : 0n);
  if (places <= 0) return [String(scaled * 10n ** BigInt(-places)), ""];
  const text = String(scaled).padStart(places + 1, "0");
  return [text.slice(0, -places), text.slice(-places)];
}

/** @type {(magnitude: number | bigint, options: Intl.NumberFormatOptions) => string} */
function formatMagnitude(magnitude, options) {
  const { style, currency, notation, maximumSignificantDigits: significant } = options;
  const decimal = toDecimal(magnitude);
  if (style === "percent" && magnitude) decimal.point += 2;

  let [least, most] = style === "currency" ? (currency === "JPY" ? [0, 0] : [2, 2]) : [0, style === "percent" ? 0 : 3];
  let thousands = 0;
  if (notation === "compact") {
    // 999,999 rounds up into the next unit.
    const length = round(decimal, Math.max(2, ((decimal.point - 1) % 3) + 1) - decimal.point)[0].length;
    thousands = Math.min(Math.floor((length - 1) / 3), COMPACT_SUFFIXES.length - 1);
    decimal.point -= 3 * thousands;
    [least, most] = [0, Math.max(2 - decimal.point, 0)];
  }
  most = options.maximumFractionDigits ?? Math.max(most, options.minimumFractionDigits ?? 0);
  least = options.minimumFractionDigits ?? Math.min(least, most);
  if (significant)
    [least, most] = [Math.max((options.minimumSignificantDigits ?? 1) - decimal.point, 0), significant - decimal.point];

  const [integer, places] = round(decimal, most);
  const whole = integer.padStart(options.minimumIntegerDigits ?? 1, "0");
  const fraction = places.replace(/0+$/g, "").padEnd(least, "0");
  const grouped = options.useGrouping === false ? whole : whole.replace(/\B(?=(\d{3})+$)/g, ",");
  return grouped + (fraction && "." + fraction) + COMPACT_SUFFIXES[thousands];
}

/** @type {(value: number | bigint, locales?: unknown, options?: Intl.NumberFormatOptions) => string} */
function formatNumber(value, _locales, options = {}) {
  const number = value.valueOf();
  const isNegative = number < 0 || Object.is(number, -0);
  const magnitude = isNegative ? -number : number;
  const digits = magnitude === Infinity ? "∞" : Number.isNaN(magnitude) ? "NaN" : formatMagnitude(magnitude, options);
  const wantsPlus = options.signDisplay === "always" || (options.signDisplay === "exceptZero" && number > 0);
  const { style, currency = "" } = options;
  const unit = style === "currency" ? (CURRENCY_SIGNS[currency] ?? currency + "\u00a0") : "";
  return (isNegative ? "-" : wantsPlus ? "+" : "") + unit + digits + (style === "percent" ? "%" : "");
}

exports.formatNumber = formatNumber;

// These are plain functions, since scripts call them both with and without `new`.
exports.Intl = {
  /** @type {(locales?: string, options?: Intl.CollatorOptions) => object} */
  Collator: function (locales, options) {
    return {
      compare: (/** @type {unknown} */ a, /** @type {string} */ b) => String(a).localeCompare(b, locales, options),
    };
  },
  /** @type {(locales?: string, options?: Intl.NumberFormatOptions) => object} */
  NumberFormat: function (locales, options) {
    return {
      format: (/** @type {unknown} */ it) => formatNumber(typeof it === "bigint" ? it : Number(it), locales, options),
    };
  },
  /** @type {(locales?: string, options?: Intl.DateTimeFormatOptions) => object} */
  DateTimeFormat: function (locales, options) {
    return {
      format: (date = Date.now()) => require("./dates.js").formatAny(new Date(date), options),
      resolvedOptions: () => ({ locale: "en-US", timeZone: "UTC" }),
    };
  },
};
