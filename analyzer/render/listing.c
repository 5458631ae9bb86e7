#include "render/listing.h"

#include "render/figures.h"
#include "render/source_file.h"

#include <math.h>

enum { SOURCE_WIDTH = 44 };

/* The listed lines of one file. */
struct excerpt {
    const struct listed_line *first, *end;
    const char *problem; /* null, or a phrase that follows the path */
    FILE *file;          /* null if it cannot be read */
};

static struct excerpt excerpt_open(const struct profile *profile, const struct listing *listing,
                                   const struct listed_line *first)
{
    struct excerpt excerpt = {.first = first, .end = first};
    while (excerpt.end < listing->lines.items + listing->lines.count &&
           strcmp(excerpt.end->file, first->file) == 0)
        excerpt.end++;
    excerpt.file = source_file_open(profile, first->file, first->module, &excerpt.problem);
    return excerpt;
}

/* Returns how many listed lines it had. */
static size_t excerpt_close(const struct excerpt *excerpt)
{
    if (excerpt->file)
        fclose(excerpt->file);
    return (size_t)(excerpt->end - excerpt->first);
}

typedef VEC(enum metric) metric_list;

static void add_row(struct table *table, const struct profile *profile, const metric_list *metrics,
                    const struct listed_line *listed, uint32_t number, const char *text)
{
    vec_each (metric, metrics) {
        if (listed)
            table_metric(table, profile, &listed->tally, *metric);
        else
            table_cell(table, "%s", "");
    }
    table_cell(table, "%u", number);
    table_cell(table, "%s", text);
    table_style(table, listed ? STYLE_PLAIN : STYLE_DIM);
}

static void add_gap(struct table *table, const metric_list *metrics)
{
    for (size_t i = 0; i < metrics->count; i++)
        table_cell(table, "%s", "");
    table_cell(table, "…");
    table_cell(table, "%s", "");
}

static void render_excerpt(const struct output *out, const struct profile *profile,
                           const metric_list *metrics, const struct excerpt *excerpt)
{
    output_heading(out, "%s", excerpt->first->file);
    if (excerpt->problem)
        output_item(out, STYLE_WARNING, "It %s.", excerpt->problem);
    struct table table = {0};
    vec_each (metric, metrics)
        table_metric_column(&table, *metric);
    table_column(&table, COLUMN_NUMBER, "line");
    table_column(&table, COLUMN_SENTENCE, "source")->readable_width = SOURCE_WIDTH;
    FILE *file = excerpt->file;
    const struct listed_line *next = excerpt->first;
    uint32_t last_shown = 0;
    for (uint32_t number = 1, shown_end = 0; file && (next < excerpt->end || number <= shown_end);
         number++) {
        char *text = source_file_next_line(file);
        bool has_ended = feof(file) || ferror(file);
        const struct listed_line *listed =
            next < excerpt->end && next->line == number ? next++ : NULL;
        shown_end = listed ? number + SOURCE_CONTEXT_LINES : shown_end;
        bool is_near = number <= shown_end ||
                       (next < excerpt->end && next->line - number <= SOURCE_CONTEXT_LINES);
        if (listed || (is_near && (*text || !has_ended))) {
            if (last_shown && last_shown + 1 < number)
                add_gap(&table, metrics);
            add_row(&table, profile, metrics, listed, last_shown = number, text);
        }
        free(text);
        if (has_ended)
            break;
    }
    for (; next < excerpt->end; next++)
        add_row(&table, profile, metrics, next, next->line, "");
    table_print(&table, out);
}

/* The one asked for, and the main ones that some line has. */
static metric_list choose_metrics(const struct profile *profile, const struct listing *listing,
                                  enum metric first)
{
    static const enum metric usual[] = {METRIC_BYTES,      METRIC_ALLOCS,  METRIC_LEAKED_BYTES,
                                        METRIC_LOST_BYTES, METRIC_WAIT_NS, METRIC_CPU_NS,
                                        METRIC_BLOCKED_NS};
    metric_list metrics = {0};
    vec_push(&metrics, first);
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        bool has_some = false;
        vec_each (line, &listing->lines)
            has_some |= fabs(metric_value(profile, &line->tally, usual[i])) > 0;
        if (has_some && usual[i] != first)
            vec_push(&metrics, usual[i]);
    }
    return metrics;
}

void render_listing(const struct output *out, const struct profile *profile,
                    const struct listing *listing, enum metric first)
{
    render_profile_header(out, profile);
    metric_list metrics = choose_metrics(profile, listing, first);
    for (size_t i = 0; i < listing->lines.count;) {
        struct excerpt excerpt = excerpt_open(profile, listing, &listing->lines.items[i]);
        render_excerpt(out, profile, &metrics, &excerpt);
        i += excerpt_close(&excerpt);
    }
    if (!listing->lines.count)
        output_line(out, STYLE_PLAIN, "None of its lines has any of the selected events.");
    if (listing->lacks_lines)
        output_item(out, STYLE_WARNING, "Some of its events have no line, and are not shown.");
    vec_free(&metrics);
}

json_t *listing_json(const struct profile *profile, const struct listing *listing)
{
    json_t *document = json_document(profile), *lines = json_array(), *files = json_array();
    for (size_t i = 0; i < listing->lines.count;) {
        struct excerpt excerpt = excerpt_open(profile, listing, &listing->lines.items[i]);
        json_array_append_new(files, json_pack("{so ss?}", "file", json_text(excerpt.first->file),
                                               "problem", excerpt.problem));
        i += excerpt_close(&excerpt);
    }
    vec_each (line, &listing->lines)
        json_array_append_new(lines,
                              json_add_metrics(json_pack("{so sI}", "file", json_text(line->file),
                                                         "line", (json_int_t)line->line),
                                               profile, &line->tally));
    json_object_set_new(document, "files", files);
    json_object_set_new(document, "lines", lines);
    json_object_set_new(document, "lacks_lines", json_boolean(listing->lacks_lines));
    return document;
}
