// Charts stacked on one time axis, with phases and segments above them. Dragging selects a range.

import { AXIS_PX, createChart } from './chart.js';
import { el, fill } from './dom.js';
import { formatRange } from './format.js';
import { readState, setRange, setState } from './state.js';
import { placeWithin, thinOut } from './time-axis.js';

const MIN_DRAG_PX = 4;

/** @typedef {import('./types.js').Span} Span */
/** @typedef {import('./types.js').Range} Range */

/**
 * @typedef {object} ChartsContent
 * @property {import('./types.js').Timeline} timeline
 * @property {import('./series.js').Plot[]} plots always as many
 * @property {number[]} edges that a range may have
 * @property {boolean} hasLanes
 * @property {Range} visible
 * @property {Range | null} selected
 */

/**
 * @param {Range} range
 * @param {number[]} edges
 */
function nearestEdges(range, edges) {
  const nearest = (/** @type {number} */ time) =>
    edges.reduce(
      (best, edge, i) => (Math.abs(edge - time) < Math.abs(edges[best] - time) ? i : best),
      0,
    );
  const first = Math.min(nearest(range.from), edges.length - 2);
  return { from: edges[first], to: edges[Math.max(nearest(range.to), first + 1)] };
}

/**
 * @param {string} title
 * @param {HTMLElement[]} bars
 */
function lane(title, bars) {
  return el('div', { class: 'lane' }, el('h3', { title }, title), el('div', {}, bars));
}

export class Charts {
  /** @type {ChartsContent | undefined} */
  #content;
  /** @type {ReturnType<typeof createChart>[]} */
  #charts = [];
  /** @type {number | null} where the drag began, in pixels */
  #dragStart = null;
  #lanes = el('div');
  #plots = el('div', { class: 'plots' });
  #marks = el('div');
  #selection = el('div', { class: 'selection', hidden: true });
  #hairline = el('div', { class: 'hairline', hidden: true });
  #overlay = el('div', { class: 'overlay' }, this.#marks, this.#selection, this.#hairline);

  constructor() {
    const body = el('div', { class: 'charts-body' }, this.#plots, this.#overlay);
    this.root = el('div', { class: 'charts', style: `--axis: ${AXIS_PX}px` }, this.#lanes, body);
    this.#overlay.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      this.#overlay.setPointerCapture(event.pointerId);
      this.#dragStart = event.clientX;
    });
    this.#overlay.addEventListener('pointermove', (event) => this.#onMove(event.clientX));
    this.#overlay.addEventListener('pointerup', (event) => this.#onRelease(event.clientX));
    this.#overlay.addEventListener('pointercancel', () => (this.#dragStart = null));
    this.#overlay.addEventListener('pointerleave', () => this.#read(null));
  }

  /** @param {ChartsContent} content */
  update(content) {
    this.#content = content;
    const { plots, timeline, hasLanes } = content;
    const { phases, segments, pauses, commands } = timeline;
    if (!this.#charts.length) {
      this.#charts = plots.map((_, i) => createChart(i === plots.length - 1));
      this.#plots.append(...this.#charts.map(({ root }) => root));
    }
    fill(
      this.#lanes,
      hasLanes &&
        phases.length > 0 &&
        lane(
          'Phases',
          phases.map((phase) => this.#phaseBar(phase)),
        ),
      hasLanes &&
        segments.map(({ name, spans }) =>
          lane(
            `Segment ${name}`,
            spans.map((span) => this.#segmentBar({ ...span, name })),
          ),
        ),
    );
    this.#charts.forEach((chart, i) => chart.draw(plots[i], content.visible));
    const mark = (/** @type {string} */ kind, /** @type {Span} */ span) =>
      el(
        'div',
        { class: kind, style: this.#place(span.start_ns, span.end_ns) },
        span.name && el('span', {}, span.name),
      );
    fill(
      this.#marks,
      pauses.map((pause) => mark('pause', { ...pause, name: 'paused' })),
      phases.map((phase) => mark('boundary', { ...phase, name: '' })),
      commands
        .filter(({ action }) => action === 'snapshot' || action === 'trim')
        .map(({ time_ns, action, name }) =>
          mark('moment', { name: name || action, start_ns: time_ns, end_ns: time_ns }),
        ),
    );
    thinOut(this.#marks.querySelectorAll('span'));
    if (this.#dragStart === null) this.#showSelection(content.selected);
    this.#read(null);
  }

  /** @param {Span} phase */
  #phaseBar({ name, start_ns: from, end_ns: to }) {
    const attributes = {
      class: 'phase',
      style: this.#place(from, to),
      title: `${name}: ${formatRange({ from, to })}`,
      'data-key': `phase ${from}`,
      onclick: () => setRange({ from, to }),
    };
    return el('button', attributes, name);
  }

  /**
   * Other threads work meanwhile, so it filters by the segment and not by its time.
   * @param {Span} span
   */
  #segmentBar({ name, start_ns: from, end_ns: to }) {
    return el('button', {
      class: 'segment',
      style: this.#place(from, to),
      title: `Keep only what ran in ${name}`,
      'data-key': `segment ${name} ${from}`,
      onclick: () => setState({ segment: readState().segment === name ? '' : name }),
    });
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #place(from, to) {
    return placeWithin(this.#content?.visible ?? { from, to }, from, to);
  }

  /** @param {number} x */
  #timeAt(x) {
    const { from, to } = this.#content?.visible ?? { from: 0, to: 0 };
    const { left, width } = this.#overlay.getBoundingClientRect();
    return from + (to - from) * Math.min(1, Math.max(0, (x - left) / width));
  }

  /** @param {number} x */
  #dragged(x) {
    const start = this.#dragStart ?? x;
    if (Math.abs(x - start) < MIN_DRAG_PX) return null;
    return { from: this.#timeAt(Math.min(start, x)), to: this.#timeAt(Math.max(start, x)) };
  }

  /** @param {number} x */
  #onMove(x) {
    this.#read(this.#timeAt(x));
    if (this.#dragStart !== null) this.#showSelection(this.#dragged(x));
  }

  /** @param {number} x */
  #onRelease(x) {
    if (this.#dragStart === null) return;
    const range = this.#dragged(x);
    this.#dragStart = null;
    this.#showSelection(this.#content?.selected ?? null);
    setRange(range && nearestEdges(range, this.#content?.edges ?? []));
  }

  /** @param {Range | null} range */
  #showSelection(range) {
    this.#selection.hidden = !range;
    if (range) this.#selection.style.cssText = this.#place(range.from, range.to);
  }

  /** @param {number | null} time */
  #read(time) {
    if (!this.#content) return;
    const { plots } = this.#content;
    this.#charts.forEach((chart, i) => chart.read(plots[i], time));
    this.#hairline.hidden = time === null;
    if (time !== null) this.#hairline.style.cssText = this.#place(time, time);
  }
}
