// A prefix tree of call stacks, by line. Stack 0 is the empty one, and a parent precedes its children.
import { column } from './columns.js';
import { formatPlace } from './format.js';

export class Stacks {
  #data;
  #sources;
  /** @type {Map<string, number>} */
  #ids;

  /**
   * Hidden functions are cut out: their callees hang from their callers.
   * @param {import('./types.js').Profile} profile
   * @param {string[]} hidden
   */
  constructor({ stacks: data, sources }, hidden) {
    const { count, columns, names } = data;
    this.#data = data;
    this.#sources = sources;
    this.#ids = new Map(names.map((name, id) => [name, id]));
    this.names = names;
    this.functions = new Int32Array(count);
    this.functions.set(columns.function ?? []);
    this.parents = new Int32Array(count);
    this.firstChild = new Int32Array(count);
    this.nextSibling = new Int32Array(count);
    /** The stack that takes each stack's values: itself, unless its function is hidden. */
    this.shown = new Int32Array(count);
    /** The analyzer's site for each stack; if that is hidden, its caller's. */
    this.sites = new Int32Array(count);
    /** Its parent, but for a script's function the next frame that is not the interpreter's. */
    this.callers = new Int32Array(count);

    const isHidden = names.map((name) => hidden.includes(name));
    const [toParent, toSite, toCaller] = ['parent', 'site', 'caller'].map((key) =>
      column(columns, `${key}_distance`),
    );
    for (let stack = 1; stack < count; stack++) {
      const parent = this.shown[stack - toParent(stack)];
      const id = this.functions[stack];
      this.parents[stack] = parent;
      this.callers[stack] = this.shown[stack - toParent(stack) - toCaller(stack)];
      this.shown[stack] = isHidden[id] ? parent : stack;
      this.sites[stack] = !toSite(stack) && !isHidden[id] ? stack : this.sites[parent];
      if (isHidden[id]) continue;
      this.nextSibling[stack] = this.firstChild[parent];
      this.firstChild[parent] = stack;
    }
  }

  get count() {
    return this.parents.length;
  }

  /** @param {string} name */
  idOf(name) {
    return this.#ids.get(name) ?? -1;
  }

  /** @param {number} stack */
  nameOf(stack) {
    return this.names[this.functions[stack]];
  }

  /** @param {string} name */
  labelOf(name) {
    return this.#data.labels[this.idOf(name)] || name;
  }

  /** @param {number} stack */
  lineOf(stack) {
    const { file, line } = this.#data.columns;
    return { source: this.#sources[(file?.[stack] ?? 0) - 1], line: line?.[stack] ?? 0 };
  }

  /**
   * "file.c:12", or else the module's name.
   * @param {number} stack
   */
  placeOf(stack) {
    const { source, line } = this.lineOf(stack);
    return formatPlace(source?.path, line) || this.#data.modules[this.functions[stack]];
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
   * @returns {Float64Array} each stack's value with those of all that extend it
   */
  inclusive(self) {
    const total = self.slice();
    for (let stack = this.count - 1; stack > 0; stack--) total[this.parents[stack]] += total[stack];
    return total;
  }

  /**
   * @param {Float64Array} self by stack
   * @param {boolean} isOfInnermost
   * @returns {(name: string) => string} a function's place: of its largest own events, or if it has
   *   none, of its largest call. An innermost wrapper's is the user's code that called it.
   */
  places(self, isOfInnermost) {
    const sizes = self.map(Math.abs);
    const [own, total] = [new Float64Array(this.count), this.inclusive(sizes)];
    sizes.forEach((size, stack) => (own[isOfInnermost ? stack : this.sites[stack]] += size));
    const best = new Int32Array(this.names.length);
    for (let stack = 1; stack < this.count; stack++) {
      const rival = best[this.functions[stack]];
      if (!rival || (own[stack] - own[rival] || total[stack] - total[rival]) > 0)
        best[this.functions[stack]] = stack;
    }
    return (name) => {
      const stack = best[this.idOf(name)];
      const site = isOfInnermost ? this.sites[stack] : stack;
      if (site && site !== stack) return `in ${this.labelOf(this.nameOf(site))}`;
      return stack ? this.placeOf(stack) : '';
    };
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
