#include "render/table.h"

#include "base/text.h"

enum { INDENT = 2, GAP = 2, NARROWEST_NAME = 28 };

void table_column(struct table *table, enum column_kind kind, const char *title)
{
    vec_push(&table->columns, (struct table_column){kind, text_printable(title)});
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

/* Narrows the widest name column, a step at a time, until the table fits. */
static void fit_columns(const struct table *table, size_t *widths, size_t room)
{
    size_t total = INDENT;
    for (size_t i = 0; i < table->columns.count; i++)
        total += widths[i] ? widths[i] + GAP : 0;
    for (; total > room + GAP; total--) {
        size_t *widest = NULL;
        for (size_t i = 0; i < table->columns.count; i++)
            if (table->columns.items[i].kind == COLUMN_NAME &&
                widths[i] > (widest ? *widest : NARROWEST_NAME))
                widest = &widths[i];
        if (!widest)
            return;
        --*widest;
    }
}

static void print_text_row(const struct table *table, const struct table_cell *row,
                           const size_t *widths, const struct output *out)
{
    size_t padding = INDENT; /* owed, and paid only before text, so that no line ends in spaces */
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!widths[i])
            continue;
        char *text = text_shorten(row[i].text, widths[i]);
        size_t slack = widths[i] - text_width(text);
        size_t before = table->columns.items[i].kind == COLUMN_NUMBER ? slack : 0;
        padding += before;
        if (*text) {
            fprintf(out->file, "%*s", (int)padding, "");
            output_text(out, row[i].style, "%s", text);
            padding = 0;
        }
        padding += slack - before + GAP;
        free(text);
    }
    output_newline(out);
    const char *note = row[table->columns.count - 1].note;
    if (note)
        output_line(out, STYLE_DIM, "%*s↳ %s", 3 * INDENT, "", note);
}

static void print_markdown_row(const struct table *table, const struct table_cell *row,
                               const size_t *widths, bool is_title, bool has_notes,
                               const struct output *out)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!widths[i])
            continue;
        fputs("| ", out->file);
        if (table->columns.items[i].kind == COLUMN_NAME && !is_title)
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

static void print_text(const struct table *table, const struct table_cell *titles, size_t *widths,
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
