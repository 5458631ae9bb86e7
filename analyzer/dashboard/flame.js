// A flame graph on a canvas, root at the top. Only the rows in sight are painted.

import { el, fill, themeValue } from './dom.js';

const ROW_PX = 20;
const MIN_WIDTH_PX = 0.75;
const MIN_LABEL_PX = 26;
const PADDING_PX = 5;
/** What is brought into sight with a zoomed frame. */
const CALLER_ROWS = 3;
const CALLEE_ROWS = 5;

/** @typedef {import('./flame-tree.js').Frame} Frame */
/** @typedef {{frame: Frame, x: number, width: number}} Box */

/**
 * @typedef {object} FlameContent
 * @property {Frame} zoomed the frame that takes the full width
 * @property {(name: string) => string} labelOf
 * @property {(frame: Frame) => string} colour
 * @property {(frame: Frame) => string[]} describe the lines under its name in the tooltip
 * @property {(frame: Frame) => void} onzoom
 * @property {string} search frames whose name does not hold this fade
 * @property {string} chosen frames with this name are outlined
 * @property {string} empty
 */

/**
 * @param {Frame} zoomed
 * @param {number} fullWidth
 * @returns {Box[][]} by depth
 */
function layOut(zoomed, fullWidth) {
  const rows = zoomed.lineage.map((frame) => [{ frame, x: 0, width: fullWidth }]);
  for (;;) {
    const row = [];
    for (const parent of rows[rows.length - 1]) {
      let { x } = parent;
      for (const frame of parent.frame.children) {
        const width = (frame.width / zoomed.width) * fullWidth;
        if (width < MIN_WIDTH_PX) break;
        row.push({ frame, x, width });
        x += width;
      }
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

/**
 * Outer scopes go first, since the end of a name says the most. An … stands for all that is cut.
 * @param {string} label
 * @param {number} room in characters
 */
function fit(label, room) {
  if (label.length <= room) return label;
  const scopes = [...label.matchAll(/::/g)].map(({ index }) => index + 2);
  const start = scopes.find((at) => label.length - at < room) ?? scopes.at(-1) ?? 0;
  const text = `${start ? '…' : ''}${label.slice(start)}`;
  return text.length <= room ? text : `${text.slice(0, room - 1)}…`;
}

/**
 * An … in the search stands for anything, so that a frame is found by the text drawn on it.
 * @param {string} search
 * @param {(name: string) => string} labelOf
 * @returns {(name: string) => boolean}
 */
export function searchFor(search, labelOf) {
  const pieces = search.toLowerCase().split(/…|\.\.\./);
  const holds = (/** @type {string} */ text) => {
    let at = 0;
    return pieces.every(
      (piece) => (at = text.indexOf(piece, at)) >= 0 && (at += piece.length) >= 0,
    );
  };
  return (name) => holds(name.toLowerCase()) || holds(labelOf(name).toLowerCase());
}

export class Flame {
  /** @type {FlameContent | undefined} */
  #content;
  /** @type {Box[][]} */
  #rows = [];
  /** The address of the frame that the arrow keys are on. */
  #cursor = '';
  /** The address of the zoomed frame, once that has been brought into sight. */
  #revealed = '';
  #canvas = el('canvas');
  #extent = el('div', {}, this.#canvas);
  #empty = el('p', { class: 'empty' });
  #tooltip = el('div', { class: 'tooltip', role: 'status', hidden: true });

  /** @param {string} label */
  constructor(label) {
    const attributes = {
      class: 'flame',
      tabindex: 0,
      role: 'application',
      'aria-label': `${label}. Arrow keys move, Enter zooms in, Escape zooms out.`,
    };
    this.root = el('div', attributes, this.#empty, this.#extent, this.#tooltip);
    this.root.addEventListener('scroll', () => this.#paint());
    this.root.addEventListener('keydown', (event) => this.#onKey(event));
    this.root.addEventListener('blur', () => this.#hideTooltip());
    this.root.addEventListener('mouseleave', () => this.#hideTooltip());
    this.#canvas.addEventListener('mousemove', (event) =>
      this.#showTooltip(this.#frameAt(event), event.clientX, event.clientY),
    );
    this.#canvas.addEventListener('click', (event) => this.#zoom(this.#frameAt(event)));
    new ResizeObserver(() => requestAnimationFrame(() => this.#layOut())).observe(this.root);
  }

  /** @param {FlameContent} content */
  update(content) {
    this.#content = content;
    this.#empty.textContent = content.empty;
    this.#empty.hidden = content.zoomed.width > 0;
    this.#extent.hidden = !this.#empty.hidden;
    this.#layOut();
  }

  #layOut() {
    const zoomed = this.#content?.zoomed;
    this.#rows = zoomed?.width ? layOut(zoomed, this.#extent.clientWidth) : [];
    this.#extent.style.height = `${this.#rows.length * ROW_PX}px`;
    if (zoomed && this.root.clientHeight && zoomed.address !== this.#revealed) {
      this.#revealed = this.#cursor = zoomed.address;
      const top = (zoomed.lineage.length - 1) * ROW_PX;
      const { scrollTop, clientHeight } = this.root;
      if (top < scrollTop || top > scrollTop + clientHeight - CALLEE_ROWS * ROW_PX)
        this.root.scrollTop = top - CALLER_ROWS * ROW_PX;
    }
    this.#paint();
  }

  #paint() {
    const pen = this.#canvas.getContext('2d');
    if (!pen || !this.#content) return;
    const { colour, search, chosen, zoomed, labelOf } = this.#content;
    const matches = searchFor(search, labelOf);
    const width = this.#extent.clientWidth;
    const height = Math.min(this.root.clientHeight, this.#rows.length * ROW_PX);
    this.#canvas.width = width * devicePixelRatio;
    this.#canvas.height = height * devicePixelRatio;
    this.#canvas.style.cssText = `width: ${width}px; height: ${height}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${themeValue('mono')}`;
    pen.textBaseline = 'middle';
    pen.lineWidth = 1.5;
    pen.strokeStyle = themeValue('text');
    const characterPx = pen.measureText('m').width;
    const zoomDepth = zoomed.lineage.length - 1;

    this.#rows.forEach((row, depth) => {
      const y = depth * ROW_PX - this.root.scrollTop;
      if (y < -ROW_PX || y > height) return;
      for (const { frame, x, width: boxWidth } of row) {
        const faded = search ? !matches(frame.name) : depth < zoomDepth;
        const inner = boxWidth > 2 ? boxWidth - 1 : boxWidth;
        pen.globalAlpha = faded ? 0.3 : 1;
        pen.fillStyle = colour(frame);
        pen.fillRect(x, y, inner, ROW_PX - 1);
        if (frame.name === chosen && inner > 3) pen.strokeRect(x + 1, y + 1, inner - 2, ROW_PX - 3);
        if (boxWidth < MIN_LABEL_PX) continue;
        pen.globalAlpha = faded ? 0.6 : 1;
        pen.fillStyle = pen.strokeStyle;
        const room = Math.floor((boxWidth - PADDING_PX - 2) / characterPx);
        pen.fillText(
          fit(labelOf(frame.name), room),
          x + PADDING_PX,
          y + ROW_PX / 2,
          inner - PADDING_PX,
        );
      }
    });
  }

  /** @param {MouseEvent} event */
  #frameAt({ offsetX, offsetY }) {
    const row = this.#rows[Math.floor((offsetY + this.root.scrollTop) / ROW_PX)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.frame;
  }

  /** @param {Frame | undefined} frame */
  #zoom(frame) {
    if (!frame) return;
    this.#cursor = frame.address;
    this.#hideTooltip();
    this.#content?.onzoom(frame);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const root = this.#rows[0]?.[0].frame;
    if (!root) return;
    const wanted = root.find(this.#cursor);
    const isDrawn = (/** @type {Frame} */ frame, /** @type {number} */ depth) =>
      this.#rows[depth]?.some((box) => box.frame === frame);
    const current = wanted.lineage.findLast(isDrawn) ?? root;
    const [row, below = []] = this.#rows.slice(current.lineage.length - 1);
    const at = row.findIndex(({ frame }) => frame === current);
    /** @type {Record<string, Frame | null | undefined>} */
    const moves = {
      ArrowUp: current.parent,
      ArrowDown: below.find(({ frame }) => frame.parent === current)?.frame,
      ArrowLeft: row[at - 1]?.frame,
      ArrowRight: row[at + 1]?.frame,
    };
    if (event.key === 'Enter') this.#zoom(current);
    else if (event.key === 'Escape') this.#zoom(root);
    else if (event.key in moves) this.#moveCursor(moves[event.key] ?? current);
    else return;
    event.preventDefault();
  }

  /** @param {Frame} frame */
  #moveCursor(frame) {
    const depth = frame.lineage.length - 1;
    const box = this.#rows[depth]?.find((candidate) => candidate.frame === frame);
    if (!box) return;
    this.#cursor = frame.address;
    const lowest = (depth + 1) * ROW_PX - this.root.clientHeight;
    this.root.scrollTop = Math.min(Math.max(this.root.scrollTop, lowest), depth * ROW_PX);
    const { left, top } = this.#extent.getBoundingClientRect();
    this.#showTooltip(frame, left + box.x, top + (depth + 0.5) * ROW_PX);
  }

  /**
   * @param {Frame | undefined} frame
   * @param {number} x
   * @param {number} y
   */
  #showTooltip(frame, x, y) {
    const tooltip = this.#tooltip;
    tooltip.hidden = !frame;
    if (!frame || !this.#content) return;
    const lines = this.#content.describe(frame).map((line) => el('div', {}, line));
    fill(tooltip, el('code', {}, frame.name), lines);
    tooltip.style.left = '0';
    const fitsBelow = y + tooltip.offsetHeight + 20 < innerHeight;
    tooltip.style.top = `${fitsBelow ? y + 14 : y - tooltip.offsetHeight - 14}px`;
    tooltip.style.left = `${Math.min(x + 10, innerWidth - tooltip.offsetWidth - 10)}px`;
  }

  #hideTooltip() {
    this.#tooltip.hidden = true;
  }
}
