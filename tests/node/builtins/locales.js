// Dates, numbers and text in a locale.

export function dateParsing({ random, pick, several, repeat, call, check }) {
  const pieces = [
    ..."2024 0001 0049 1999 +002024 -000000 01 02 12 13 00 24 30 32 60 1 5 0 99 999 0530 12345678901".split(" "),
    ..."Z GMT UTC EST pdt am PM Jan march foo Tue (x) 10:30 2024-01-02 T03:04 T24:00:00 .0001".split(" "),
    ..."---:::.+   ,/Tt()\0\n\u00a0\u2028é_",
  ];
  const samples = [
    ...[
      "2024-02-30",
      "foo 1",
      "2024-1-5",
      "2024-01-02T03:04:05.123Z",
      "2024-01-02T03:04:05+05:30",
      "1/2/2024, 3:04 PM",
    ],
    ...["+275760-09-13T00:00:00.000Z", "Tue Jan 2 03:04:05 2024 -0130", "Tue, 2 Jan 2024 03:04:05 GMT+0100 (CET)"],
  ];
  for (const text of samples) check(text, () => new Date(text).getTime());
  repeat(250, () => {
    call(Date, "parse", several(pieces, 7).join(""));
    const tokens = pick(samples).match(/\d+|[a-z]+|./gi);
    tokens.splice(random(tokens.length), random(3), ...several(pieces, 1));
    call(Date, "parse", tokens.join(""));
  });
}

export async function dateFormats({ random, pick, options, repeat, check, each }) {
  const [numbers, names] = [
    ["numeric", "2-digit"],
    ["long", "short", "narrow"],
  ];
  const styles = ["full", "long", "medium", "short"];
  const fields = { weekday: names, year: numbers, month: [...numbers, ...names], day: numbers };
  const clock = { hour: numbers, minute: numbers, second: numbers };
  const rare = {
    ...{
      hour12: [true, false],
      hourCycle: ["h11", "h12", "h23", "h24"],
      timeZoneName: ["short", "long", "longOffset"],
    },
    ...{ timeZone: ["UTC", "utc", "GMT", "Etc/UTC", "Asia/Tokyo"], fractionalSecondDigits: [1, 3, 4] },
  };
  const odd = { era: ["short"], month: ["wide"], dateStyle: styles, calendar: ["gregory", "roc"], dayPeriod: ["long"] };
  const locales = [undefined, "en", "en-US", "default", ["en-us", "de"], "en-GB", "en-CA", "sv-SE", "sv"];
  repeat(300, () => {
    const date = new Date(pick([random(4e12), random(4e12), random(4e4) * 864e5, random(2e14) - 1e14]));
    const locale = random(20) ? pick(locales) : pick(["de-DE", "en_US", "", null, "en-US-u-hc-h23"]);
    const given = {
      ...(random(4)
        ? { ...options(fields, pick([1, 1, 2, 99])), ...options(clock, pick([1, 2, 99])) }
        : options({ dateStyle: styles, timeStyle: styles }, 2)),
      ...options(rare, 7),
      ...options(odd, 60),
    };
    const method = pick(["toLocaleString", "toLocaleDateString", "toLocaleTimeString", "Intl"]);
    check([date.getTime(), method, locale, given], () =>
      method === "Intl" ? new Intl.DateTimeFormat(locale, given).format(date) : date[method](locale, given),
    );
  });
  await each("dates", [
    () => [new Date(NaN).toLocaleString(), new Date(0).toLocaleString(), new Date(0).toLocaleTimeString()],
    () => new Intl.DateTimeFormat().format(NaN),
    () => new Intl.DateTimeFormat().format("2024-01-02"),
    () => Intl.DateTimeFormat().resolvedOptions(),
    () => [Intl.DateTimeFormat() instanceof Intl.DateTimeFormat, String(new Intl.DateTimeFormat())],
  ]);
}

export function numberFormats({ random, pick, options, repeat, check }) {
  const common = {
    ...{ minimumFractionDigits: [0, 1, 2, 5], maximumFractionDigits: [0, 1, 2, 6, 20], notation: ["compact"] },
    ...{ signDisplay: ["never", "always", "exceptZero", "negative"], compactDisplay: ["long", "short"] },
    useGrouping: [false, true, "min2", "always", "auto", "false", 0],
  };
  const rare = {
    ...{
      minimumSignificantDigits: [1, 3, 5],
      maximumSignificantDigits: [1, 2, 4, 21],
      minimumIntegerDigits: [2, 4, 6],
    },
    roundingMode: "ceil floor expand trunc halfCeil halfFloor halfTrunc halfEven".split(" "),
    ...{ trailingZeroDisplay: ["stripIfInteger"], currencyDisplay: ["code", "symbol"] },
  };
  const odd = {
    ...{ style: ["unit", "currency", "x"], notation: ["scientific"], maximumFractionDigits: [21, -1, "2", null, 1.5] },
    ...{ currency: ["us", "KWD"], currencySign: ["accounting"], roundingIncrement: [5], useGrouping: ["x", 1] },
  };
  const currencies = "USD usd EUR GBP JPY INR KRW ILS VND PHP CNY AUD BRL CAD HKD MXN NZD TWD AED ARS CHF CZK DKK EGP";
  const codes = `${currencies} MYR NGN NOK PLN RON RUB SAR SEK SGD THB TRY UAH ZAR`.split(" ");
  const edges = [0, -0, NaN, Infinity, -Infinity, 1.005, 0.5, 2.5, 999.5, 999999, 99950, 1e21, 1e-7, 10n ** 25n + 1n];
  repeat(300, () => {
    const digits = pick([random(1000), random(1e9), 9995, 25, -random(1e5)]);
    const value = random(4) ? Number(`${digits}e${random(20) - 9}`) : pick(edges);
    const style = pick([{}, {}, { style: "percent" }, { style: "currency", currency: pick(codes) }]);
    const given = { ...style, ...options(common, 4), ...options(rare, 7), ...options(odd, 80) };
    const locale = pick([undefined, undefined, "en", "en-US", "en-US", [], "default", pick(["en-GB", "en-CA", "de"])]);
    const text = pick(["1234567890123456789012.345", " -12.50 ", "0x1f", "", "-0", "x", "1e3", ".5", null, value]);
    if (random(5)) check([value, locale, given], () => value.toLocaleString(locale, given));
    else check(["Intl", text, locale, given], () => new Intl.NumberFormat(locale, given).format(text));
  });
}

export async function textInLocales({ pick, several, options, repeat, check, each }) {
  const table = {
    ...{ sensitivity: ["base", "accent", "case", "variant"], numeric: [true, false, 1] },
    ...{ caseFirst: ["upper", "lower", "false"], ignorePunctuation: [true] },
  };
  repeat(60, () => {
    const [a, b] = [0, 1].map(() => several([..."aAäbzéI_ -", "2", "10"], 3).join(""));
    const [locale, given] = [pick([undefined, "en", ["en-US"], "de", "sv", "default"]), options(table, 3)];
    check([a, b, locale, given], () => [a.localeCompare(b, locale, given), Intl.Collator(locale, given).compare(a, b)]);
  });
  for (const locale of [undefined, "en-US", "de", "tr", "lt", "el", [], "en_US"]) {
    check(locale, () => ["iIßά".toLocaleUpperCase(locale), "İIΣ".toLocaleLowerCase(locale)]);
  }
  const changing = { numeric: true };
  const cycle = [1000];
  cycle.push(cycle);
  await each("text", [
    () => "a2".localeCompare("a10", "en", changing),
    () => "a2".localeCompare("a10", "en", Object.assign(changing, { numeric: false })),
    () => "a".localeCompare("b", "en", { sensitivity: "loose" }),
    () => "a".localeCompare("b", "en_US"),
    () => "a".localeCompare("b", "en", null),
    () => [new Intl.Collator() instanceof Intl.Collator, Object.keys(new Intl.Collator()), Object.keys(Intl)],
    () => [[1234.5, null, "a", new Date(0), [1e6]].toLocaleString(), Float64Array.of(1e3, 0.5).toLocaleString()],
    () => [[0.5, 2].toLocaleString("en-US", { style: "percent" }), cycle.toLocaleString()],
    () => new Intl.PluralRules("en").select(1),
  ]);
}
