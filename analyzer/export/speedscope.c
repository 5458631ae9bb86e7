#include "export/speedscope.h"

#include "export/function_stacks.h"
#include "export/json_stream.h"

static const char *const unit_names[] = {
    [UNIT_COUNT] = "none",
    [UNIT_BYTES] = "bytes",
    [UNIT_NS] = "nanoseconds",
    [UNIT_PERCENT] = "none",
};

/* A frame's index is its function's id. */
static void write_frames(FILE *file, const struct profile *profile)
{
    const char **files = xcalloc(profile->functions.count, sizeof *files);
    vec_each (location, &profile->locations)
        files[location->function] = files[location->function] ?: location->file;
    fputs("\"shared\":{\"frames\":[", file);
    for (size_t i = 0; i < profile->functions.count; i++) {
        fputs(i ? ",\n" : "\n", file);
        json_stream_put(file,
                        json_pack("{so so*}", "name", json_text(profile->functions.items[i].name),
                                  "file", files[i] ? json_text(files[i]) : NULL));
    }
    fputs("]}", file);
    free(files);
}

static double weight_of(const struct profile *profile, const struct function_stack *stack,
                        enum metric metric)
{
    double value = metric_value(profile, &stack->tally, metric);
    return value > 0 ? value : 0;
}

static double total_weight(const struct profile *profile, const function_stacks *stacks,
                           enum metric metric)
{
    double total = 0;
    vec_each (stack, stacks)
        total += weight_of(profile, stack, metric);
    return total;
}

static void write_samples(FILE *file, const struct profile *profile, const function_stacks *stacks,
                          enum metric metric)
{
    function_path path = {0};
    const char *separator = "";
    vec_each (stack, stacks) {
        if (weight_of(profile, stack, metric) == 0)
            continue;
        function_path_of(profile, stack->node, &path);
        fputs(separator, file);
        for (size_t i = 0; i < path.count; i++)
            fprintf(file, "%c%u", i ? ',' : '[', path.items[i]);
        fputc(']', file);
        separator = ",\n";
    }
    vec_free(&path);
}

static void write_profile(FILE *file, const struct profile *profile, const function_stacks *stacks,
                          enum metric metric)
{
    fprintf(file,
            "{\"type\":\"sampled\",\"name\":\"%s%s\",\"unit\":\"%s\",\"startValue\":0,\"endValue\":"
            "%.17g,\n\"samples\":[",
            metric_table[metric].key, metric_is_estimate(profile, metric) ? " (estimated)" : "",
            unit_names[metric_table[metric].unit], total_weight(profile, stacks, metric));
    write_samples(file, profile, stacks, metric);
    fputs("],\n\"weights\":[", file);
    const char *separator = "";
    vec_each (stack, stacks) {
        double weight = weight_of(profile, stack, metric);
        if (weight > 0) {
            fprintf(file, "%s%.17g", separator, weight);
            separator = ",";
        }
    }
    fputs("]}", file);
}

void speedscope_write(FILE *file, const struct profile *profile, const enum metric *metrics,
                      size_t metric_count)
{
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"heaplock@" HEAPLOCK_VERSION "\",\"activeProfileIndex\":0,\"name\":",
          file);
    json_stream_put(file, json_text(profile->captures.items->command));
    fputs(",\n", file);
    write_frames(file, profile);
    fputs(",\n\"profiles\":[", file);

    function_stacks stacks = function_stacks_of(profile);
    size_t written = 0;
    for (size_t i = 0; i < metric_count; i++) {
        if (total_weight(profile, &stacks, metrics[i]) > 0) {
            fputs(written++ ? ",\n" : "", file);
            write_profile(file, profile, &stacks, metrics[i]);
        }
    }
    if (!written)
        write_profile(file, profile, &stacks, metrics[0]);
    function_stacks_free(&stacks);
    fputs("]}\n", file);
}
