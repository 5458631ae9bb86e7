#include "base/clock.h"
#include "cli/command.h"
#include "render/json.h"
#include "render/table.h"
#include "run/json.h"
#include "trace/folder.h"

#include <libgen.h>

#define DEFAULT_MAX_AGE_NS (SECOND_NS * 3600 * 24 * 7)

enum { DEFAULT_KEEP = 20 };

static void print_runs(const struct arguments *arguments, const struct runs *runs)
{
    struct table table = {0};
    table_column(&table, COLUMN_TEXT, "capture");
    table_column(&table, COLUMN_TEXT, "written");
    table_column(&table, COLUMN_NUMBER, "size");
    table_column(&table, COLUMN_TEXT, "state");
    table_column(&table, COLUMN_NAME, "command");
    vec_each (run, &runs->list) {
        char written[32] = "";
        struct tm local;
        if (localtime_r(&(time_t){run->written_unix_ns / (int64_t)SECOND_NS}, &local))
            strftime(written, sizeof written, "%F %R", &local);
        table_cell(&table, "%s", run->name);
        table_cell(&table, "%s", written);
        table_value(&table, UNIT_BYTES, (double)run->size_bytes);
        table_cell(&table, "%s%s%s", run->live ? "live" : "", run->live && run->pinned ? ", " : "",
                   run->pinned ? "pinned" : "");
        table_cell(&table, "%s", run->command ? run->command : UNMEASURED_TEXT);
        if (run->note)
            table_note(&table, "%s", run->note);
    }
    table_print(&table, &arguments->out);
}

static bool delete_runs(const struct arguments *arguments, const struct runs *runs, bool everything,
                        struct error *error)
{
    uint64_t keep = everything ? 0 : DEFAULT_KEEP, max_age_ns = DEFAULT_MAX_AGE_NS;
    if (!option_whole(arguments, "keep", UNIT_COUNT, &keep, error) ||
        !option_whole(arguments, "max-age", UNIT_NS, &max_age_ns, error))
        return false;
    struct runs doomed = {0};
    vec_each (run, &runs->list)
        if (runs_is_prunable(runs, run, (struct prune_policy){keep, max_age_ns},
                             (int64_t)clock_read_ns(CLOCK_REALTIME)))
            vec_push(&doomed.list, *run);
    bool confirmed = option_given(arguments, "yes"), all_deleted = true;
    size_t kept = 0;
    vec_each (run, &doomed.list) {
        if (!confirmed || run_delete(run, error))
            doomed.list.items[kept++] = *run;
        else
            all_deleted = false;
    }
    doomed.list.count = kept;
    if (arguments->json) {
        json_t *object = runs_json(&doomed);
        json_object_set_new(object, "deleted", json_boolean(confirmed));
        json_print(object, stdout);
    } else {
        output_line(&arguments->out, STYLE_BOLD,
                    confirmed ? "Deleted %zu of %zu captures"
                              : "Would delete %zu of %zu captures; add --yes to do it",
                    kept, runs->list.count);
        if (kept)
            print_runs(arguments, &doomed);
    }
    vec_free(&doomed.list);
    return all_deleted;
}

static bool change_run(const struct arguments *arguments, struct runs *runs, const char *name,
                       size_t first_word, struct error *error)
{
    const char *action = arguments->operands.items[0];
    struct run *run = name ? runs_find(runs, path_base_name(name)) : NULL;
    if (!run)
        return name ? error_set(error,
                                "%s has no capture named '%s'; `heaplock runs list` shows them",
                                arguments->operands.items[1], name)
                    : error_set(error, "%s needs a capture: heaplock runs %s DIR CAPTURE", action,
                                action);
    if (strcmp(action, "note") != 0)
        return run_set_pinned(run, strcmp(action, "pin") == 0, error);
    char *note = NULL;
    for (size_t i = first_word; i < arguments->operands.count; i++)
        text_append(&note, "%s%s", note ? " " : "", arguments->operands.items[i]);
    bool set = note
                   ? run_set_note(run, note, error)
                   : error_set(error, "note needs its text after the capture; '' removes the note");
    free(note);
    return set;
}

static bool act(const struct arguments *arguments, struct runs *runs, struct error *error)
{
    const text_list *operands = &arguments->operands;
    const char *action = operands->items[0],
               *folder = operands->count > 1 ? operands->items[1] : ".";
    if (!strcmp(action, "note") || !strcmp(action, "pin") || !strcmp(action, "unpin")) {
        if (capture_form_of(folder) == CAPTURE_NONE)
            return runs_list(runs, folder, error) &&
                   change_run(arguments, runs, operands->count > 2 ? operands->items[2] : NULL, 3,
                              error);
        char *for_folder = xstrdup(folder), *for_name = xstrdup(folder);
        bool changed = runs_list(runs, dirname(for_folder), error) &&
                       change_run(arguments, runs, basename(for_name), 2, error);
        free(for_folder);
        free(for_name);
        return changed;
    }
    if (strcmp(action, "list") && strcmp(action, "prune") && strcmp(action, "clear"))
        return error_set(error, "'%s' is not an action; use list, note, pin, unpin, prune or clear",
                         action);
    if (operands->count > 2)
        return error_set(error, "%s takes one folder, and acts on all the captures in it", action);
    if (!runs_list(runs, folder, error))
        return false;
    if (strcmp(action, "list") != 0)
        return delete_runs(arguments, runs, strcmp(action, "clear") == 0, error);
    if (arguments->json)
        json_print(runs_json(runs), stdout);
    else if (runs->list.count)
        print_runs(arguments, runs);
    else
        output_line(&arguments->out, STYLE_PLAIN, "%s holds no captures", folder);
    return true;
}

static int run_runs(const struct arguments *arguments, struct error *error)
{
    struct runs runs = {0};
    bool done = act(arguments, &runs, error);
    runs_free(&runs);
    return done ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command runs_command = {
    .name = "runs",
    .operands = "list|note|pin|unpin|prune|clear DIR [CAPTURE [TEXT]]",
    .summary = "Keep a folder of captures in order",
    .description =
        "prune deletes all but the newest unpinned captures, and clear all the unpinned.\n"
        "Neither deletes without --yes, nor touches a live capture or any other file.\n"
        "For note, pin and unpin, a capture's path can stand for DIR CAPTURE.",
    .takes = TAKES_JSON,
    .options =
        (const struct command_option[]){
            {"keep", "N", .help = "how many unpinned captures prune keeps (20)"},
            {"max-age", "TIME", .help = "prune keeps none older than this (7d)"},
            {"yes", .help = "really delete"},
            {0},
        },
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .run = run_runs,
};
