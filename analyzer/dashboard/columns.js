// Reading the columns that page_columns.c writes.

/**
 * @param {import('./types.js').Columns} columns
 * @param {string} key
 * @returns {(row: number) => number}
 */
export function column(columns, key) {
  const values = columns[key] ?? [];
  return (row) => values[row] ?? 0;
}

/** @param {{count: number}} rows */
export function allRows({ count }) {
  return Array.from({ length: count }, (_, row) => row);
}

/** @param {Iterable<number | null | undefined>} values */
export function sum(values) {
  let total = 0;
  for (const value of values) total += value ?? 0;
  return total;
}
