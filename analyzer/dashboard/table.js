// Sortable tables.

import { button, el, fill } from './dom.js';
import { format } from './format.js';

const PAGE_ROWS = 100;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} [help]
 * @property {(row: Row) => number | string | null} value what it sorts by
 * @property {import('./format.js').Unit} [unit] absent for text
 * @property {(row: Row) => Node | string} [show] in place of the formatted value
 * @property {(row: Row) => number | null} [bar] percent of the cell to shade; below 0 for a fall
 */

/**
 * @template Row
 * @typedef {object} TableContent
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {string} empty shown when there are no rows
 * @property {string} [sort] a column's key, after a + if the smallest come first
 * @property {(sort: string) => void} [onsort]
 * @property {string} [chosen] the name of a row
 * @property {(row: Row) => void} [onchoose]
 */

/**
 * @template Row
 * @param {TableContent<Row>} content
 */
function sortedRows({ columns, rows, sort }) {
  const column = columns.find(({ key }) => key === sort?.replace('+', ''));
  if (!column) return rows;
  const direction = sort?.startsWith('+') ? 1 : -1;
  return rows
    .map((row) => ({ row, value: column.value(row) ?? direction * Infinity }))
    .sort((a, b) => direction * (a.value < b.value ? -1 : Number(a.value > b.value)))
    .map(({ row }) => row);
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {TableContent<Row>} content
 */
function heading({ key, title, help, unit }, { sort, onsort }) {
  const order = sort === key ? 'descending' : sort === `+${key}` ? 'ascending' : null;
  const ascend = order ? order === 'descending' : !unit;
  return el(
    'th',
    { scope: 'col', class: unit ? 'number' : 'text', title: help, 'aria-sort': order },
    onsort ? button(title, () => onsort(ascend ? `+${key}` : key)) : title,
  );
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function cell({ key, value, unit, show, bar }, row) {
  const raw = value(row);
  const text = unit ? format(/** @type {number | null} */ (raw), unit) : String(raw ?? '—');
  const share = bar?.(row) || 0;
  const attributes = {
    class: `${unit ? 'number' : 'text'} ${key}${bar ? ' bar' : ''}${share < 0 ? ' falls' : ''}`,
    style: bar ? `--share: ${Math.abs(share)}%` : null,
    title: unit ? null : text,
    'data-value': unit ? raw : null,
  };
  return el('td', attributes, show ? show(row) : el('bdi', {}, text));
}

/** @param {KeyboardEvent} event */
function onRowKey(event) {
  const row = /** @type {HTMLElement} */ (event.currentTarget);
  if (event.target !== row) return;
  const targets = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling, Enter: row };
  const target = targets[/** @type {keyof targets} */ (event.key)];
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  target.focus();
  target.click();
}

/** @param {string} label unique in its view */
export function createTable(label) {
  const root = el('div', { class: 'table', 'data-key': label });
  let limit = PAGE_ROWS;

  /**
   * @template {{name: string}} Row
   * @param {TableContent<Row>} content
   */
  function update(content) {
    const { columns, chosen, onchoose } = content;
    const rows = sortedRows(content).slice(0, limit);
    const tabStop = rows.find((row) => row.name === chosen) ?? rows[0];
    const choosable = (/** @type {Row} */ row) =>
      onchoose && {
        'data-key': `row ${row.name}`,
        'aria-selected': row.name === chosen,
        tabindex: row === tabStop ? 0 : -1,
        onclick: () => onchoose(row),
        onkeydown: onRowKey,
      };
    const head = columns.map((column) => heading(column, content));
    const body = rows.map((row) => {
      const cells = columns.map((column) => cell(column, row));
      return el('tr', choosable(row), cells);
    });
    const showMore = () => {
      limit *= 4;
      update(content);
    };
    const unlisted = content.rows.length - rows.length;
    fill(
      root,
      rows.length
        ? el(
            'table',
            { 'aria-label': label },
            el('thead', {}, el('tr', {}, head)),
            el('tbody', {}, body),
          )
        : el('p', { class: 'empty' }, content.empty),
      unlisted > 0 &&
        button(`Show more (${format(unlisted, 'count')} left)`, showMore, { class: 'more' }),
    );
  }

  return { root, update };
}

/**
 * A table whose content never changes.
 * @template {{name: string}} Row
 * @param {string} label
 * @param {TableContent<Row>} content
 */
export function fixedTable(label, content) {
  const table = createTable(label);
  table.update(content);
  return table.root;
}

/**
 * @param {string} title
 * @returns {Column<{name: string}>}
 */
export function nameColumn(title) {
  return { key: 'name', title, value: (row) => row.name };
}
