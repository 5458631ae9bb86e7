// Charts stacked on one time axis, with phases and segments above them. Dragging selects a range.

import { el, fill, themeValue } from './dom.js';
import { format, formatRound, formatTime } from './format.js';

/** @type {typeof import('dygraphs').default} */
const Dygraph = Reflect.get(window, 'Dygraph');

const AXIS_PX = 70;
const TICK_PX = 6;
const MIN_DRAG_PX = 4;
const MAX_SEGMENT_LANES = 6;

/** @typedef {import('./types.js').Series} Series */
/** @typedef {import('./types.js').Span} Span */
/** @typedef {{from: number, to: number}} Range */

/**
 * @typedef {object} ChartsContent
 * @property {import('./types.js').Timeline} timeline
 * @property {Range} visible
 * @property {Range | null} selected
 */

/**
 * The least round number, of 1, 2 or 5 times a power of ten, that is not below the value.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((digit) => digit * power >= value) ?? 10);
}

/**
 * @param {Series} series
 * @returns {number[]} the values to draw lines at, from 0 to the top of the chart
 */
function gridValues({ values, unit }) {
  const highest = Math.max(2, ...values.map((value) => value ?? 0));
  const scale = unit.startsWith('bytes') ? 1024 ** Math.floor(Math.log2(highest) / 10) : 1;
  const step = Math.ceil(roundUp(highest / scale / 3) * scale);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, i) => i * step);
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} pixels
 */
function timeTicks(from, to, pixels) {
  const least = Math.max(1e6, ((to - from) * 80) / Math.max(pixels, 80));
  const clockSteps = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600].map((s) => s * 1e9);
  const step =
    least <= 5e9
      ? roundUp(least)
      : (clockSteps.find((s) => s >= least) ?? roundUp(least / 36e11) * 36e11);
  const ticks = [];
  for (let v = Math.ceil(from / step) * step; v <= to; v += step)
    ticks.push({ v, label: formatTime(v) });
  return ticks;
}

/**
 * A level is drawn through the intervals' ends, and a rate as a step across each interval.
 * @param {Series} series
 * @param {number[]} edges
 * @returns {[number, number | null][]}
 */
function points({ values, is_level }, edges) {
  const padded = is_level ? [values[0], ...values] : [...values, values.at(-1)];
  return edges.map((time, i) => [time, padded[i] ?? null]);
}

/**
 * The series, and then each of its parts on top of those before it.
 * @param {Series} series
 * @param {number[]} edges
 * @returns {(number | null)[][]}
 */
function stackedPoints(series, edges) {
  const parts = series.parts.map((part) => points(part, edges));
  return points(series, edges).map((point, i) => {
    let top = 0;
    return [...point, ...parts.map((part) => (part[i][1] === null ? null : (top += part[i][1])))];
  });
}

/**
 * @typedef {{canvasx: number, canvasy: number, yval: number | null}} PlottedPoint
 * @typedef {object} Plotting what dygraphs gives a plotter
 * @property {CanvasRenderingContext2D} drawingContext
 * @property {PlottedPoint[]} points
 * @property {PlottedPoint[][]} allSeriesPoints
 * @property {number} seriesIndex
 * @property {string} color
 * @property {import('dygraphs').default} dygraph
 */

/**
 * Fills the band between a part's line and the one below it.
 * @param {Plotting} plotting
 */
function plotBand({
  drawingContext: canvas,
  points: tops,
  allSeriesPoints,
  seriesIndex,
  color,
  dygraph,
}) {
  const floor = (/** @type {number} */ i) =>
    seriesIndex > 1 ? allSeriesPoints[seriesIndex - 1][i].canvasy : dygraph.toDomYCoord(0);
  canvas.beginPath();
  for (let i = 1; i < tops.length; i++) {
    const [from, to] = [tops[i - 1], tops[i]];
    if (from.yval === null || to.yval === null) continue;
    canvas.moveTo(from.canvasx, from.canvasy);
    canvas.lineTo(to.canvasx, to.canvasy);
    canvas.lineTo(to.canvasx, floor(i) ?? 0);
    canvas.lineTo(from.canvasx, floor(i - 1) ?? 0);
  }
  canvas.fillStyle = color;
  canvas.globalAlpha = 0.6;
  canvas.fill();
  canvas.globalAlpha = 1;
}

/** @param {boolean} withTimeAxis */
function createChart(withTimeAxis) {
  const title = el('h3');
  const reading = el('strong');
  const caption = el('small');
  const plot = el('div', { class: 'plot' });
  const label = el('div', { class: 'chart-label' }, title, reading, caption);
  const legend = el('div', { class: 'legend' });
  const root = el('div', { class: withTimeAxis ? 'chart last' : 'chart' }, label, plot, legend);
  /** @type {import('dygraphs').default | undefined} */
  let graph;

  /**
   * @param {Series} series
   * @param {ChartsContent} content
   */
  function draw(series, { timeline, visible }) {
    const grid = gridValues(series);
    const partKeys = series.parts.map(({ key }) => key);
    root.classList.toggle('stacked', partKeys.length > 0);
    const measured = series.values.some((value) => value !== null);
    const valueTicks = grid.map((v) => ({
      v,
      label: v && measured ? formatRound(v, series.unit) : '',
    }));
    /** @type {import('dygraphs').dygraphs.Options} */
    const options = {
      labels: ['time', 'value', ...partKeys],
      dateWindow: [visible.from, visible.to],
      valueRange: [0, grid[grid.length - 1] * 1.12],
      colors: [series.key, ...partKeys].map((key) => themeValue(`series-${key}`)),
      series: Object.fromEntries(
        partKeys.map((key) => [key, { plotter: plotBand, fillGraph: false }]),
      ),
      strokeWidth: 1.5,
      fillGraph: true,
      stepPlot: !series.is_level,
      gridLineColor: themeValue('grid'),
      gridLineWidth: 1,
      axisLineColor: 'transparent',
      axisLabelFontSize: 11,
      rightGap: 0,
      legend: 'never',
      highlightCircleSize: 0,
      interactionModel: {},
      axes: {
        x: { drawAxis: withTimeAxis, ticker: timeTicks },
        y: { axisLabelWidth: AXIS_PX - TICK_PX, ticker: () => valueTicks },
      },
    };
    const file = /** @type {import('dygraphs').dygraphs.Data} */ (
      stackedPoints(series, timeline.edges_ns)
    );
    if (graph) graph.updateOptions({ ...options, file });
    graph ??= new Dygraph(plot, file, options);
    graph.resize();
    title.textContent = series.title;
    label.title = series.meaning;
  }

  /**
   * @param {Series} series
   * @param {number[]} edges
   * @param {number | null} time null for the highest value
   */
  function read({ values, unit, parts }, edges, time) {
    const measured = values.filter((value) => value !== null);
    const highest = measured.length ? Math.max(...measured) : null;
    const index =
      time === null ? values.lastIndexOf(highest) : edges.findIndex((edge) => edge > time) - 1;
    reading.textContent = format(values[index], unit);
    fill(
      legend,
      parts.map((part) =>
        el(
          'span',
          {
            'data-key': part.key,
            title: part.meaning,
            style: `--colour: var(--series-${part.key})`,
          },
          `${part.title} ${format(part.values[index], unit)}`,
        ),
      ),
    );
    const when = time === null ? 'highest reading' : `at ${formatTime(time)}`;
    caption.textContent = highest === null ? 'not measured' : when;
  }

  return { root, draw, read };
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
  #onselect;

  /** @param {(range: Range | null) => void} onselect */
  constructor(onselect) {
    this.#onselect = onselect;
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
    const { series, phases, segments, pauses, commands } = content.timeline;
    if (!this.#charts.length) {
      this.#charts = series.map((_, i) => createChart(i === series.length - 1));
      this.#plots.append(...this.#charts.map(({ root }) => root));
    }
    fill(
      this.#lanes,
      phases.length > 0 && this.#lane('Phases', 'phase', phases),
      segments
        .slice(0, MAX_SEGMENT_LANES)
        .map(({ name, spans }) => this.#lane(`Segment ${name}`, 'segment', spans)),
    );
    this.#charts.forEach((chart, i) => chart.draw(series[i], content));
    const mark = (/** @type {string} */ kind, /** @type {Span} */ span) =>
      el(
        'div',
        { class: kind, style: this.#place(span.start_ns, span.end_ns) },
        el('span', {}, span.name),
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
    if (this.#dragStart === null) this.#showSelection(content.selected);
    this.#read(null);
  }

  /**
   * @param {string} title
   * @param {string} kind
   * @param {Span[]} spans
   */
  #lane(title, kind, spans) {
    const bars = spans.map(({ name, start_ns, end_ns }) => {
      const attributes = {
        class: kind,
        style: this.#place(start_ns, end_ns),
        title: `${name || title}: ${formatTime(start_ns)} to ${formatTime(end_ns)}`,
        'data-key': `${title} ${start_ns}`,
        onclick: () => this.#onselect({ from: start_ns, to: end_ns }),
      };
      return el('button', attributes, name);
    });
    return el('div', { class: 'lane' }, el('h3', { title }, title), el('div', {}, bars));
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #place(from, to) {
    const visible = this.#content?.visible ?? { from, to };
    if (to < visible.from || from > visible.to) return 'display: none';
    const [left, right] = [Math.max(from, visible.from), Math.min(to, visible.to)].map(
      (time) => (100 * (time - visible.from)) / (visible.to - visible.from),
    );
    return `left: ${left}%; width: ${right - left}%`;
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
    this.#onselect(range);
  }

  /** @param {Range | null} range */
  #showSelection(range) {
    this.#selection.hidden = !range;
    if (range) this.#selection.style.cssText = this.#place(range.from, range.to);
  }

  /** @param {number | null} time */
  #read(time) {
    if (!this.#content) return;
    const { series, edges_ns } = this.#content.timeline;
    this.#charts.forEach((chart, i) => chart.read(series[i], edges_ns, time));
    this.#hairline.hidden = time === null;
    if (time !== null) this.#hairline.style.cssText = this.#place(time, time);
  }
}
