/* Tables, as aligned text or Markdown. Declare the columns, then add cells row by row:
 *
 *     struct table table = {0};
 *     table_column(&table, COLUMN_NUMBER, "bytes");
 *     table_column(&table, COLUMN_NAME, "function");
 *     table_cell(&table, "%s", format_bytes(bytes).text);
 *     table_cell(&table, "%s", name);
 *     table_print(&table, out);
 */
#ifndef RENDER_TABLE_H
#define RENDER_TABLE_H

#include "base/units.h"
#include "base/vec.h"
#include "render/output.h"

enum column_kind {
    COLUMN_NUMBER,   /* aligned right */
    COLUMN_TEXT,     /* aligned left */
    COLUMN_SENTENCE, /* the same for a last column, which wraps if it must */
    COLUMN_PLACE,    /* aligned left, and cut to fit a terminal */
    COLUMN_NAME,     /* aligned left, shortened by base/short_names.h, and code in Markdown */
    COLUMN_NAMES,    /* the same for a last column with several in a cell, which wraps if it must */
};

struct table_column {
    enum column_kind kind;
    char *title;
    unsigned spareness;    /* if above 0, a narrow terminal may go without it: the highest first */
    size_t readable_width; /* what a flexible column is narrowed to before any is left out */
};

struct table_cell {
    char *text;
    enum style style;
    char *note; /* on a row's last cell */
};

struct table {
    VEC(struct table_column) columns;
    VEC(struct table_cell) cells;
};

/* The result may be changed until the next column is added. */
struct table_column *table_column(struct table *table, enum column_kind kind, const char *title);
void table_cell(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
void table_value(struct table *table, enum unit unit, double value);
/* Styles the cell just added. */
void table_style(struct table *table, enum style style);
/* A remark on the row just finished: a line beneath it, or a last column in Markdown. */
void table_note(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints the table, less any column whose cells are all empty, and frees it. */
void table_print(struct table *table, const struct output *out);

#endif
