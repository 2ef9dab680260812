// The choices that a program is made of, all from one seed.

export class Random {
  #state;
  #ids = 0;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x2c1b3c6d) ^ Math.floor(seed / 2 ** 32);
  }

  /** In [0, 1). A counter put through a mixer, so that neighbouring seeds share nothing. */
  fraction() {
    let bits = (this.#state = (this.#state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  /** Both ends are included. */
  int(low, high) {
    return low + Math.floor(this.fraction() * (high - low + 1));
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  pick(items) {
    return items[this.int(0, items.length - 1)];
  }

  /** One of the words of `text`. */
  word(text) {
    return this.pick(text.trim().split(/\s+/));
  }

  maybe(part, probability = 0.5) {
    return this.chance(probability) ? part : "";
  }

  /** Calls one of `makers`. Those that are not functions are passed over, which allows `condition && maker`. */
  oneOf(...makers) {
    return this.pick(makers.filter((maker) => typeof maker === "function"))();
  }

  some(low, high, make) {
    return Array.from({ length: this.int(low, high) }, (_, index) => make(index));
  }

  /** A number not given before, for names and for marks in the trace. */
  id() {
    return ++this.#ids;
  }
}
