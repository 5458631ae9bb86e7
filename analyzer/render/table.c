#include "render/table.h"

#include "base/short_names.h"

#include <sys/param.h>

enum { INDENT = 2, GAP = 2 };
enum { READABLE_NAME = 22, READABLE_PLACE = 16, NARROWEST_NAME = 14 };

struct table_column *table_column(struct table *table, enum column_kind kind, const char *title)
{
    vec_push(&table->columns,
             (struct table_column){kind, .title = text_printable(title),
                                   .readable_width =
                                       kind == COLUMN_PLACE ? READABLE_PLACE : READABLE_NAME});
    return &table->columns.items[table->columns.count - 1];
}

void table_cell(struct table *table, const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    vec_push(&table->cells, (struct table_cell){.text = text_printable(text)});
    free(text);
}

void table_value(struct table *table, enum unit unit, double value)
{
    table_cell(table, "%s", format_value(unit, value).text);
}

void table_style(struct table *table, enum style style)
{
    table->cells.items[table->cells.count - 1].style = style;
}

void table_note(struct table *table, const char *format, ...)
{
    char *text = NULL, **note = &table->cells.items[table->cells.count - 1].note;
    FORMAT_ARGUMENTS(text, format);
    text_append(note, "%s%s", *note ? "; " : "", text);
    free(text);
}

/* 0 for a column whose cells are all empty. */
static size_t column_width(const struct table *table, size_t column)
{
    size_t width = 0, title_width = text_width(table->columns.items[column].title);
    for (size_t i = column; i < table->cells.count; i += table->columns.count) {
        size_t cell_width = text_width(table->cells.items[i].text);
        width = cell_width > width ? cell_width : width;
    }
    return width && title_width > width ? title_width : width;
}

/* Gives each cell of a column its short form. */
static void shorten_column(struct table *table, size_t column, size_t width, enum shortening last)
{
    text_list names = {0};
    for (size_t i = column; i < table->cells.count; i += table->columns.count)
        vec_push(&names, table->cells.items[i].text);
    char **texts = short_names(names.items, names.count, width, last);
    for (size_t row = 0; row < names.count; row++) {
        struct table_cell *cell = &table->cells.items[row * table->columns.count + column];
        free(cell->text);
        cell->text = texts[row];
    }
    free((void *)texts);
    vec_free(&names);
}

/* A flexible column's width when it has `extra` beyond what is readable. */
static size_t narrowed_width(const struct table_column *column, size_t width, ptrdiff_t extra)
{
    size_t most = (size_t)MAX((ptrdiff_t)column->readable_width + extra, NARROWEST_NAME);
    return column->kind >= COLUMN_SENTENCE ? MIN(width, most) : width;
}

static size_t table_width(const struct table *table, const size_t *widths, ptrdiff_t extra)
{
    size_t total = INDENT;
    for (size_t i = 0; i < table->columns.count; i++)
        total += widths[i] ? narrowed_width(&table->columns.items[i], widths[i], extra) + GAP : 0;
    return total - GAP;
}

static bool leave_out_column(const struct table *table, size_t *widths)
{
    size_t *sparest = NULL;
    for (size_t i = 0, spareness = 1; i < table->columns.count; i++) {
        if (widths[i] && table->columns.items[i].spareness >= spareness) {
            spareness = table->columns.items[i].spareness;
            sparest = &widths[i];
        }
    }
    if (sparest)
        *sparest = 0;
    return sparest;
}

static void fit_columns(struct table *table, size_t *widths, size_t room)
{
    while (table_width(table, widths, 0) > room && leave_out_column(table, widths)) {
    }
    ptrdiff_t extra = (ptrdiff_t)room;
    while (extra > -(ptrdiff_t)room && table_width(table, widths, extra) > room)
        extra--;
    for (size_t i = 0; i < table->columns.count; i++) {
        size_t most = narrowed_width(&table->columns.items[i], widths[i], extra);
        if (table->columns.items[i].kind < COLUMN_PLACE || widths[i] == most)
            continue;
        bool wraps = table->columns.items[i].kind == COLUMN_NAMES;
        shorten_column(table, i, most, wraps ? SHORTEN_SCOPES : SHORTEN_MIDDLE);
        widths[i] = column_width(table, i);
    }
}

static void print_text_row(const struct table *table, const struct table_cell *row,
                           const size_t *widths, const struct output *out)
{
    size_t padding = INDENT; /* owed, and paid only before text, so that no line ends in spaces */
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!widths[i])
            continue;
        size_t slack = widths[i] - text_width(row[i].text);
        size_t before = table->columns.items[i].kind == COLUMN_NUMBER ? slack : 0;
        padding += before;
        if (*row[i].text) {
            output_text(out, STYLE_PLAIN, "%*s", (int)padding, "");
            output_hang(out, false);
            output_text(out, row[i].style, "%s", row[i].text);
            padding = 0;
        }
        padding += slack - before + GAP;
    }
    output_newline(out);
    const char *note = row[table->columns.count - 1].note;
    if (!note)
        return;
    output_text(out, STYLE_DIM, "%*s↳ ", 3 * INDENT, "");
    output_hang(out, false);
    output_line(out, STYLE_DIM, "%s", note);
}

static void print_markdown_row(const struct table *table, const struct table_cell *row,
                               const size_t *widths, bool is_title, bool has_notes,
                               const struct output *out)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!widths[i])
            continue;
        fputs("| ", out->file);
        if (table->columns.items[i].kind >= COLUMN_NAME && !is_title)
            output_code(out, row[i].style, row[i].text);
        else
            output_text(out, row[i].style, "%s", row[i].text);
        fputc(' ', out->file);
    }
    if (has_notes) {
        const char *note = is_title ? "note" : row[table->columns.count - 1].note;
        fputs("| ", out->file);
        output_text(out, STYLE_PLAIN, "%s ", note ? note : "");
    }
    fputs("|\n", out->file);
}

static void print_markdown(const struct table *table, const struct table_cell *titles,
                           const size_t *widths, const struct output *out)
{
    size_t columns = table->columns.count;
    bool has_notes = false;
    vec_each (cell, &table->cells)
        has_notes |= cell->note != NULL;

    print_markdown_row(table, titles, widths, true, has_notes, out);
    for (size_t i = 0; i < columns; i++)
        if (widths[i])
            fputs(table->columns.items[i].kind == COLUMN_NUMBER ? "| ---: " : "| --- ", out->file);
    fputs(has_notes ? "| --- |\n" : "|\n", out->file);
    for (size_t i = 0; i + columns <= table->cells.count; i += columns)
        print_markdown_row(table, &table->cells.items[i], widths, false, has_notes, out);
    output_newline(out);
}

static void print_text(struct table *table, const struct table_cell *titles, size_t *widths,
                       const struct output *out)
{
    size_t columns = table->columns.count;
    bool has_titles = false;
    vec_each (column, &table->columns)
        has_titles |= *column->title != '\0';

    if (out->width)
        fit_columns(table, widths, out->width);
    if (has_titles)
        print_text_row(table, titles, widths, out);
    for (size_t i = 0; i + columns <= table->cells.count; i += columns)
        print_text_row(table, &table->cells.items[i], widths, out);
}

void table_print(struct table *table, const struct output *out)
{
    size_t columns = table->columns.count, *widths = xcalloc(columns, sizeof *widths);
    struct table_cell *titles = xcalloc(columns, sizeof *titles);
    for (size_t i = 0; i < columns; i++) {
        if (table->columns.items[i].kind >= COLUMN_NAME)
            shorten_column(table, i, USUAL_NAME_WIDTH, SHORTEN_ARGUMENTS);
        widths[i] = column_width(table, i);
        titles[i] = (struct table_cell){.text = table->columns.items[i].title, .style = STYLE_DIM};
    }
    if (columns && table->cells.count && out->markdown)
        print_markdown(table, titles, widths, out);
    else if (columns && table->cells.count)
        print_text(table, titles, widths, out);
    free(titles);
    free(widths);

    vec_each (column, &table->columns)
        free(column->title);
    vec_each (cell, &table->cells) {
        free(cell->text);
        free(cell->note);
    }
    vec_free(&table->columns);
    vec_free(&table->cells);
}
