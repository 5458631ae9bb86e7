// One series over time, with its parts stacked.
import { button, el, fill, themeValue } from './dom.js';
import { format, formatRound, formatTime } from './format.js';
import { setState } from './state.js';
import { roundUp, timeTicks } from './time-axis.js';

/** @type {typeof import('dygraphs').default} */
const Dygraph = Reflect.get(window, 'Dygraph');

export const AXIS_PX = 70;
const TICK_PX = 6;

/** @typedef {import('./series.js').Plot} Plot */

/**
 * @param {Plot} plot
 * @returns {number[]} the values to draw lines at, from 0 to the top of the chart
 */
function gridValues({ values, unit }) {
  const highest = Math.max(1, ...values.map((value) => value ?? 0));
  const scale = unit.startsWith('bytes') ? 1024 ** Math.floor(Math.log2(highest) / 10) : 1;
  const step = Math.ceil(roundUp(highest / scale / 3) * scale);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, i) => i * step);
}

/**
 * A level is drawn through the intervals' ends, and a rate as a step across each interval.
 * @param {Plot} plot
 * @returns {(number | null)[][]} times, each with the value and then the top of each part
 */
function points({ values, parts, edges, is_level: isLevel }) {
  return values.flatMap((value, i) => {
    let top = 0;
    const tops = parts.map((part) => (part.values[i] === null ? null : (top += part.values[i])));
    const starts = !isLevel || (values[i - 1] ?? null) === null;
    return edges.slice(starts ? i : i + 1, i + 2).map((time) => [time, value, ...tops]);
  });
}

/**
 * @typedef {{canvasx: number, canvasy: number}} PlottedPoint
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
  const floor = (/** @type {number} */ i) => {
    const below = seriesIndex > 1 ? allSeriesPoints[seriesIndex - 1][i].canvasy : NaN;
    return Number.isFinite(below) ? below : dygraph.toDomYCoord(0);
  };
  canvas.beginPath();
  for (let i = 1; i < tops.length; i++) {
    const isKnown = (/** @type {number} */ at) => Number.isFinite(tops[at].canvasy);
    const before = isKnown(i - 1) ? i - 1 : i;
    if (!isKnown(i)) continue;
    canvas.moveTo(tops[i - 1].canvasx, tops[before].canvasy);
    canvas.lineTo(tops[i].canvasx, tops[i].canvasy);
    canvas.lineTo(tops[i].canvasx, floor(i) ?? 0);
    canvas.lineTo(tops[i - 1].canvasx, floor(before) ?? 0);
  }
  canvas.fillStyle = color;
  canvas.globalAlpha = 0.6;
  canvas.fill();
  canvas.globalAlpha = 1;
}

/**
 * @param {import('./series.js').Part} part
 * @param {string} reading
 */
function legendEntry({ key, title, meaning, metric }, reading) {
  const attributes = { 'data-key': key, title: meaning, style: `--colour: var(--part-${key})` };
  const text = `${title} ${reading}`;
  return metric
    ? button(text, () => setState({ view: 'stacks', metric, zoom: '' }), attributes)
    : el('span', attributes, text);
}

/** @param {boolean} withTimeAxis */
export function createChart(withTimeAxis) {
  const title = el('h3');
  const reading = el('strong');
  const caption = el('small');
  const area = el('div', { class: 'plot' });
  const label = el('div', { class: 'chart-label' }, title, reading, caption);
  const legend = el('div', { class: 'legend' });
  const root = el('div', { class: withTimeAxis ? 'chart last' : 'chart' }, legend, label, area);
  /** @type {import('dygraphs').default | undefined} */
  let graph;

  /**
   * @param {Plot} plot
   * @param {import('./types.js').Range} visible
   */
  function draw(plot, visible) {
    const grid = gridValues(plot);
    const partKeys = plot.parts.map(({ key }) => key);
    root.dataset.key = plot.key;
    root.classList.toggle('stacked', partKeys.length > 0);
    const hasAny = plot.values.some(Boolean);
    const valueTicks = grid.map((v) => ({
      v,
      label: v && hasAny ? formatRound(v, plot.unit) : '',
    }));
    /** @type {import('dygraphs').dygraphs.Options} */
    const options = {
      labels: ['time', 'value', ...partKeys],
      dateWindow: [visible.from, visible.to],
      valueRange: [0, grid[grid.length - 1] * 1.12],
      colors: [`series-${plot.key}`, ...partKeys.map((key) => `part-${key}`)].map(themeValue),
      series: Object.fromEntries(
        partKeys.map((key) => [key, { plotter: plotBand, fillGraph: false }]),
      ),
      strokeWidth: 1.5,
      fillGraph: true,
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
    const rows = plot.values.length
      ? points(plot)
      : [[visible.from, null, ...partKeys.map(() => null)]];
    const file = /** @type {import('dygraphs').dygraphs.Data} */ (rows);
    if (graph) graph.updateOptions({ ...options, file });
    graph ??= new Dygraph(area, file, options);
    graph.resize();
    title.textContent = plot.title;
    label.title = plot.meaning;
  }

  /**
   * @param {Plot} plot
   * @param {number | null} time where the pointer is
   */
  function read(plot, time) {
    const { edges, unit } = plot;
    /** @type {(shown: {values: (number | null)[], reading: string}) => string} */
    const textOf = (shown) =>
      time === null
        ? shown.reading
        : format(shown.values[edges.findIndex((edge) => edge > time) - 1], unit);
    reading.textContent = textOf(plot);
    caption.textContent =
      time === null
        ? plot.caption
        : `${unit === 'threads' ? 'threads ' : ''}at ${formatTime(time)}`;
    fill(
      legend,
      plot.parts.map((part) => legendEntry(part, textOf(part))),
    );
  }

  return { root, draw, read };
}
