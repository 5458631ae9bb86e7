// A prefix tree of call stacks. Stack 0 is the empty one, and a parent precedes its children.

export class Stacks {
  /**
   * Hidden functions are cut out: their callees hang from their callers.
   * @param {import('./types.js').StackData} data
   * @param {string[]} hidden
   */
  constructor(data, hidden) {
    const count = data.parents.length;
    this.names = data.names;
    this.functions = data.functions;
    this.parents = new Int32Array(count);
    this.firstChild = new Int32Array(count);
    this.nextSibling = new Int32Array(count);
    /** The stack that takes each stack's values: itself, unless its function is hidden. */
    this.shown = new Int32Array(count);
    /** The analyzer's site for each stack; if that is hidden, its caller's. */
    this.sites = new Int32Array(count);

    const isHidden = this.#flags(hidden);
    for (let stack = 1; stack < count; stack++) {
      const parent = this.shown[data.parents[stack]];
      const id = this.functions[stack];
      this.parents[stack] = parent;
      this.shown[stack] = isHidden[id] ? parent : stack;
      const site = stack - data.site_distances[stack];
      this.sites[stack] = site === stack && !isHidden[id] ? stack : this.sites[parent];
      if (isHidden[id]) continue;
      this.nextSibling[stack] = this.firstChild[parent];
      this.firstChild[parent] = stack;
    }
  }

  /** @param {string[]} names */
  #flags(names) {
    return Uint8Array.from(this.names, (name) => Number(names.includes(name)));
  }

  get count() {
    return this.parents.length;
  }

  /** @param {number} stack */
  nameOf(stack) {
    return this.names[this.functions[stack]];
  }

  /**
   * @param {(name: string) => boolean} test
   * @returns {Uint8Array} by stack, 1 where some frame passes the test
   */
  passingThrough(test) {
    const passes = this.names.map(test);
    const flags = new Uint8Array(this.count);
    for (let stack = 1; stack < this.count; stack++)
      flags[stack] = flags[this.parents[stack]] || Number(passes[this.functions[stack]]);
    return flags;
  }

  /**
   * @param {Float64Array} self
   * @param {(a: number, b: number) => number} [combine]
   * @returns {Float64Array} each stack's value with those of all that extend it
   */
  inclusive(self, combine = (a, b) => a + b) {
    const total = self.slice();
    for (let stack = this.count - 1; stack > 0; stack--)
      total[this.parents[stack]] = combine(total[this.parents[stack]], total[stack]);
    return total;
  }

  /** @returns {number[]} the stacks whose function is nowhere among their callers */
  outermost() {
    const found = [];
    const onPath = new Int32Array(this.names.length);
    let stack = this.firstChild[0];
    while (stack) {
      if (onPath[this.functions[stack]]++ === 0) found.push(stack);
      if (this.firstChild[stack]) {
        stack = this.firstChild[stack];
        continue;
      }
      for (; stack && !this.nextSibling[stack]; stack = this.parents[stack])
        onPath[this.functions[stack]]--;
      if (stack) onPath[this.functions[stack]]--;
      stack = this.nextSibling[stack];
    }
    return found;
  }
}
