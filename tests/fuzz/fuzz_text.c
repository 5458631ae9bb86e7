/* libFuzzer target for the parsers of text: files that people write, names, and command lines. An
 * input's first byte chooses its meaning. */
#include "analysis/budget.h"
#include "base/file_io.h"
#include "base/patterns.h"
#include "base/short_names.h"
#include "cli/arguments.h"
#include "model/suppressions.h"
#include "run/new_capture.h"
#include "serve/http_guard.h"
#include "symbols/demangle.h"
#include "symbols/perf_map.h"

#include <sys/mman.h>
#include <unistd.h>

enum meaning { BUDGET, SUPPRESSIONS, PERF_MAP, VALUES, NAMES, COMMAND_LINE, MEANINGS };
enum { MOST_LINES = 32 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_file(enum meaning meaning, const char *path)
{
    struct error error;
    if (meaning == BUDGET) {
        struct budget budget = {0};
        budget_read(&budget, path, &error);
        budget_free(&budget);
    } else if (meaning == SUPPRESSIONS) {
        struct suppressions suppressions = {0};
        if (suppressions_read(&suppressions, path, &error))
            suppressions_match(&suppressions, "ns::parse<int>", "src/parse.cc", "libparse.so");
        suppressions_free(&suppressions);
    } else {
        struct string_pool pool = {0};
        struct perf_map *map = perf_map_open(path);
        for (uint64_t address = 1; map && address; address <<= 4)
            perf_map_find(map, &pool, address, address % 1000);
        if (map)
            perf_map_close(map);
        pool_free(&pool);
    }
}

static void read_values(char **lines)
{
    struct error error;
    for (char **line = lines; *line; line++) {
        for (enum unit unit = 0; unit <= UNIT_PERCENT; unit++) {
            parse_value(unit, *line, &(double){0}, &error);
            parse_whole(unit, *line, &(uint64_t){0}, &error);
        }
        metric_parse(*line, &(enum metric){0}, &error);
        free(new_capture_fill_in(*line, 1, &error));
        http_guard((struct http_credentials){*line, line[1], lines[0]}, "token");
    }
}

static void read_names(char **lines, size_t count)
{
    size_t width = 8 + strlen(lines[0]) % 40;
    for (char **line = lines; *line; line++) {
        free(demangle(*line));
        free(demangle_fortran(*line));
        free(text_printable(*line));
        free(text_valid_utf8(*line));
        pattern_matches(lines[0], *line);
        file_matches(lines[0], *line);
    }
    short_names_free(short_names((const char *const *)lines, count, width, SHORTEN_MIDDLE), count);
}

static void read_command_line(char **words)
{
    for (char **word = words + 1; *word; word++)
        if (text_starts_with(*word, "--suppress")) /* it would open any file that it is given */
            return;
    for (const struct command *const *command = command_table; *command; command++) {
        if (strcmp((*command)->name, words[0]) == 0) {
            struct arguments arguments;
            arguments_parse(&arguments, *command, words + 1, &(struct error){""});
            arguments_free(&arguments);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    enum meaning meaning = data[0] % MEANINGS;
    if (meaning <= PERF_MAP) {
        int file = memfd_create("input", 0);
        char *path = xasprintf("/proc/self/fd/%d", file);
        if (write_at(file, data + 1, size - 1, 0))
            read_file(meaning, path);
        free(path);
        close(file);
        return 0;
    }
    char *text = xstrndup((const char *)data + 1, size - 1), *rest = text;
    char *lines[MOST_LINES + 1] = {text};
    size_t count = 1;
    while (count < MOST_LINES && (rest = strchr(rest, '\n'))) {
        *rest++ = '\0';
        lines[count++] = rest;
    }
    if (meaning == VALUES)
        read_values(lines);
    else if (meaning == NAMES)
        read_names(lines, count);
    else
        read_command_line(lines);
    free(text);
    return 0;
}
