#include "cli/command.h"
#include "render/json.h"
#include "render/table.h"
#include "symbols/store.h"

#include <errno.h>

static const char *const detail_names[] = {[HL_DETAIL_NONE] = "nothing",
                                           [HL_DETAIL_EXPORTS] = "exports",
                                           [HL_DETAIL_FUNCTIONS] = "symbols",
                                           [HL_DETAIL_LINES] = "DWARF"};

static const char *named_by(const struct module_summary *module)
{
    if (module->is_perf_map && module->detail)
        return "perf map";
    return detail_names[module->detail < HL_DETAIL_LINES ? module->detail : HL_DETAIL_LINES];
}

static int by_falling_need(const void *left, const void *right)
{
    const struct module_summary *a = left, *b = right;
    int order = (a->unnamed < b->unnamed) - (a->unnamed > b->unnamed);
    return order ? order : strcmp(a->path, b->path);
}

static void print_json(const module_summaries *modules)
{
    json_t *rows = json_array();
    vec_each (module, modules)
        json_array_append_new(
            rows, json_pack("{so so ss sI sI so}", "path", json_text(module->path), "build_id",
                            *module->build_id ? json_text(module->build_id) : json_null(),
                            "named_by", named_by(module), "addresses",
                            (json_int_t)module->addresses, "unnamed", (json_int_t)module->unnamed,
                            "problem", module->problem ? json_text(module->problem) : json_null()));
    json_print(json_pack("{si so}", "schema", JSON_SCHEMA, "modules", rows), stdout);
}

static void print_table(const module_summaries *modules, const struct output *out)
{
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, "unnamed");
    table_column(&table, COLUMN_TEXT, "named by");
    table_column(&table, COLUMN_NAME, "module");
    vec_each (module, modules) {
        table_cell(&table, "%zu of %zu", module->unnamed, module->addresses);
        table_cell(&table, "%s", named_by(module));
        table_cell(&table, "%s", module->path);
        table_note(&table, "%s%s", *module->build_id ? "build ID " : "no build ID",
                   module->build_id);
    }
    table_print(&table, out);
    vec_each (module, modules)
        if (module->problem)
            output_item(out, STYLE_WARNING, "%s %s", module->path, module->problem);
}

/* A server that lacks a file has answered. Returns whether all did. */
static bool warn_of_fetches(const module_summaries *modules, struct error *error)
{
    vec_each (module, modules) {
        if (module->fetch_errno == ENOENT && module->unnamed)
            command_warn("no server in DEBUGINFOD_URLS has a debug file for %s", module->path);
        else if (module->fetch_errno && module->fetch_errno != ENOENT)
            return error_set(error, "cannot fetch the debug file for %s: %s; check DEBUGINFOD_URLS",
                             module->path, strerror(module->fetch_errno));
    }
    return true;
}

static bool connect_if_asked(const struct arguments *arguments, const struct capture *capture,
                             struct debuginfod **servers, struct error *error)
{
    if (!option_given(arguments, "debuginfod"))
        return true;
    if (capture->packed)
        return error_set(error,
                         "%s is packed, so it takes no new names: run this on the capture's "
                         "folder, and pack that again",
                         capture->path);
    return (*servers = debuginfod_connect(output_progress, error));
}

static int run_symbols(const struct arguments *arguments, struct error *error)
{
    struct capture *capture = capture_open(arguments->operands.items[0], error);
    struct debuginfod *servers = NULL;
    module_summaries modules = {0};
    bool done = capture && connect_if_asked(arguments, capture, &servers, error) &&
                symbols_refresh(capture, servers, &modules, error);
    vec_sort(&modules, by_falling_need);
    if (arguments->json && (done || modules.count))
        print_json(&modules);
    else if (modules.count)
        print_table(&modules, &arguments->out);
    else if (done)
        output_line(&arguments->out, STYLE_PLAIN, "The capture has no stacks.");
    done = done && warn_of_fetches(&modules, error);
    module_summaries_free(&modules);
    debuginfod_disconnect(servers);
    capture_close(capture);
    return done ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command symbols_command = {
    .name = "symbols",
    .operands = "[CAPTURE]",
    .summary = "List a capture's modules, and store names found since",
    .description =
        "Shows each module that is on a stack, its build ID, and what names its code.\n"
        "Names from debug files that have come since are stored in the capture's folder.\n",
    .takes = TAKES_JSON,
    .options =
        (const struct command_option[]){
            {.name = "debuginfod", .help = "fetch debug files from the servers in DEBUGINFOD_URLS"},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .defaults_to_newest = true,
    .run = run_symbols,
};
