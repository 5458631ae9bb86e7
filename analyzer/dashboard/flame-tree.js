// The tree that a flame graph draws. Frames are merged by name, and only as far as they are drawn.

/**
 * One profile's values on its stacks. A differential graph has two sides, the earlier one first.
 * @typedef {object} Side
 * @property {import('./stacks.js').Stacks} stacks
 * @property {Float64Array} self by stack
 */

/** @typedef {{side: number, stack: number, value: number}} Member */
/** @typedef {(member: Member, visit: (name: string, next: Member) => void) => void} Step */

export class Frame {
  /** @type {Frame[] | undefined} */
  #children;
  /** @type {Member[]} */
  members = [];
  /** On each side. */
  values = [0, 0];

  /**
   * @param {string} name
   * @param {Frame | null} parent
   * @param {Step} step
   */
  constructor(name, parent, step) {
    this.name = name;
    this.parent = parent;
    this.step = step;
  }

  /** Frames merge the lines of a function, and this member has the most. */
  get largest() {
    return this.members.reduce((best, member) => (member.value > best.value ? member : best));
  }

  /** Both sides count, so that what has vanished is as visible as what is new. */
  get width() {
    return this.values[0] + this.values[1];
  }

  /** @param {Member} member */
  add(member) {
    this.members.push(member);
    this.values[member.side] += member.value;
  }

  /** @returns {Frame[]} the widest first */
  get children() {
    if (this.#children) return this.#children;
    /** @type {Map<string, Frame>} */
    const byName = new Map();
    for (const member of this.members) {
      this.step(member, (name, next) => {
        const child = byName.get(name) ?? new Frame(name, this, this.step);
        byName.set(name, child);
        child.add(next);
      });
    }
    this.#children = [...byName.values()].sort((a, b) => b.width - a.width);
    return this.#children;
  }

  /** @returns {Frame[]} from the root to this frame */
  get lineage() {
    return [...(this.parent?.lineage ?? []), this];
  }

  /** A short text that finds this frame again in fresh data. */
  get address() {
    return this.lineage
      .slice(1)
      .map(({ name }) => shortHash(name))
      .join('.');
  }

  /**
   * @param {string} address
   * @returns {Frame} the deepest frame on the way there that exists
   */
  find(address) {
    /** @type {Frame} */
    let frame = this;
    for (const hash of address.split('.')) {
      const child = frame.children.find(({ name }) => shortHash(name) === hash);
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}

/** @param {string} text */
export function hashText(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

/** @param {string} name */
function shortHash(name) {
  return hashText(name).toString(36).slice(-5);
}

/**
 * @param {Side[]} sides
 * @param {Float64Array[]} totals
 * @returns {Step}
 */
function towardsCallees(sides, totals) {
  return ({ side, stack }, visit) => {
    const { stacks } = sides[side];
    for (let child = stacks.firstChild[stack]; child; child = stacks.nextSibling[child]) {
      const value = totals[side][child];
      if (value > 0) visit(stacks.nameOf(child), { side, stack: child, value });
    }
  };
}

/**
 * @param {Side[]} sides
 * @returns {Step}
 */
function towardsCallers(sides) {
  return ({ side, stack, value }, visit) => {
    const { stacks, self } = sides[side];
    const caller = stacks.parents[stack];
    if (caller > 0) visit(stacks.nameOf(caller), { side, stack: caller, value });
    if (stack > 0) return;
    for (let leaf = 1; leaf < self.length; leaf++)
      if (self[leaf] > 0) visit(stacks.nameOf(leaf), { side, stack: leaf, value: self[leaf] });
  };
}

/**
 * A figure that may be negative has two sides: what shrank, and what grew.
 * @param {import('./stacks.js').Stacks} stacks
 * @param {Float64Array} values
 * @param {number} sign
 * @returns {Side}
 */
export function sideOf(stacks, values, sign = 1) {
  return { stacks, self: values.map((value) => (sign * value > 0 ? sign * value : 0)) };
}

/**
 * @param {Side[]} sides
 * @param {boolean} reverse to start from the innermost functions
 */
export function flameTree(sides, reverse) {
  const totals = sides.map(({ stacks, self }) => stacks.inclusive(self));
  const root = new Frame(
    'all',
    null,
    reverse ? towardsCallers(sides) : towardsCallees(sides, totals),
  );
  totals.forEach((total, side) => root.add({ side, stack: 0, value: total[0] }));
  return root;
}
