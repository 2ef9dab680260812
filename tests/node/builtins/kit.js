// What every suite is given. This function and the suites are sent as source, so they use nothing from outside.

/**
 * Runs a suite, and gives one `[label, outcome]` for each check. An outcome is a value written out, "!" and the
 * error that was thrown, or "refused" for the RangeError that says what a cell does not have.
 */
export async function runSuite(suite, seed, scale) {
  const random = (below) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * below);
  };
  const pick = (list) => list[random(list.length)];
  const several = (list, most) => Array.from({ length: random(most + 1) }, () => pick(list));
  const options = (table, oneIn) => {
    const chosen = {};
    for (const name of Object.keys(table)) if (random(oneIn) === 0) chosen[name] = pick(table[name]);
    return chosen;
  };
  const repeat = (count, body) => {
    for (let round = 0; round < count * scale; round++) body();
  };

  const show = (value) => {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
    if (value instanceof Uint8Array) return `${value.constructor.name}(${Uint8Array.prototype.join.call(value)})`;
    if (Array.isArray(value)) return `[${value.map(show)}]`;
    return `{${Object.keys(value).map((key) => `${key}:${show(value[key])}`)}}`;
  };
  const failure = (error) => {
    if (error instanceof RangeError && error.message.startsWith("a cell does not have")) return "refused";
    return `!${error.name}`;
  };

  const rows = [];
  const check = (label, body) => {
    const row = [show(label)];
    rows.push(row);
    try {
      const value = body();
      if (!(value instanceof Promise)) return void row.push(show(value));
      return value.then(show, failure).then((outcome) => row.push(outcome));
    } catch (error) {
      row.push(failure(error));
    }
  };
  const call = (object, name, ...values) => check([name, ...values], () => object[name](...values));
  /** Checks functions that are labelled with their place, one after the other. */
  const each = async (name, bodies) => {
    for (let index = 0; index < bodies.length; index++) await check([name, index], bodies[index]);
  };
  await suite({ random, pick, several, options, repeat, check, call, each });
  return rows;
}
