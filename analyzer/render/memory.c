#include "render/memory.h"

#include <math.h>

enum { LEAST_SAMPLES = 100, TELLING_PCT = 10 };

static double part_bytes(const struct process *process, enum hl_memory_part part)
{
    return process->memory.time_ns ? (double)process->memory.parts[part] : NAN;
}

static double other_bytes(const struct process *process)
{
    return part_bytes(process, HL_MEMORY_STACKS) + part_bytes(process, HL_MEMORY_GLOBALS) +
           part_bytes(process, HL_MEMORY_UNKNOWN);
}

static double split_bytes(const struct process *process)
{
    return process->memory.time_ns ? (double)memory_record_rss_bytes(&process->memory) : NAN;
}

static double live_bytes(const struct process *process)
{
    const struct memory_record *memory = &process->memory;
    return memory->live_bytes_plus_one &&
                   process->sample_bytes <= memory->parts[HL_MEMORY_HEAP] / LEAST_SAMPLES
               ? (double)(memory->live_bytes_plus_one - 1)
               : NAN;
}

static char *describe_parts(const struct process *process)
{
    double mappings = part_bytes(process, HL_MEMORY_MAPPINGS), live = live_bytes(process);
    char *text = xasprintf("allocator %s", format_bytes(part_bytes(process, HL_MEMORY_HEAP)).text);
    if (!isnan(live))
        text_append(&text, " (%s%s live)", process->sample_bytes ? "~" : "",
                    format_bytes(live).text);
    text_append(&text, ", mappings %s", format_bytes(mappings).text);
    if ((double)process->memory.mapped_bytes > fmax(mappings * (100 + TELLING_PCT) / 100, 1 << 20))
        text_append(&text, " (of %s reserved)",
                    format_bytes((double)process->memory.mapped_bytes).text);
    text_append(&text, ", files %s, other %s",
                format_bytes(part_bytes(process, HL_MEMORY_FILES)).text,
                format_bytes(other_bytes(process)).text);
    return text;
}

static const struct process *largest_process(const struct profile *profile)
{
    const struct process *largest = NULL;
    vec_each (process, &profile->processes)
        if (process->selected && process->peak_rss_bytes > (largest ? largest->peak_rss_bytes : 0))
            largest = process;
    return largest;
}

static char *describe_peak(const struct profile *profile, const struct process *process)
{
    struct short_text peak = format_bytes((double)process->peak_rss_bytes),
                      split = format_bytes(split_bytes(process));
    char *text = xasprintf("peak RSS %s", peak.text);
    if (profile->process_count > 1)
        text_append(&text, " in one process (%s, pid %u)", process->name, process->pid);
    if (!process->memory.time_ns)
        text_append(&text, "; its parts were not seen");
    else if (strcmp(peak.text, split.text) != 0)
        text_append(&text, "; at %s it was:", split.text);
    else
        text_append(&text, ":");
    return text;
}

memory_lines memory_describe(const struct profile *profile)
{
    memory_lines lines = {0};
    const struct process *process = largest_process(profile);
    if (!process || !profile->is_of_whole_processes)
        return lines;
    vec_push(&lines, describe_peak(profile, process));
    if (process->memory.time_ns)
        vec_push(&lines, describe_parts(process));
    if (other_bytes(process) * 100 > split_bytes(process) * TELLING_PCT &&
        other_bytes(process) > 1 << 20)
        vec_push(&lines, xasprintf("other is stacks %s, globals %s, unexplained %s",
                                   format_bytes(part_bytes(process, HL_MEMORY_STACKS)).text,
                                   format_bytes(part_bytes(process, HL_MEMORY_GLOBALS)).text,
                                   format_bytes(part_bytes(process, HL_MEMORY_UNKNOWN)).text));
    if (profile->process_count > 1 && profile->combined_rss_bytes)
        vec_push(&lines,
                 xasprintf("all processes together peaked at %s, counting shared pages once",
                           format_bytes((double)profile->combined_rss_bytes).text));
    return lines;
}

void memory_lines_free(memory_lines *lines)
{
    vec_each (line, lines)
        free(*line);
    vec_free(lines);
}

void render_memory(const struct output *out, const struct profile *profile)
{
    memory_lines lines = memory_describe(profile);
    vec_each (line, &lines) {
        if (line == lines.items)
            render_line_title(out, "Memory");
        else if (out->markdown)
            fputs(text_ends_with(line[-1], ":") ? " " : "; ", out->file);
        else
            render_line_title(out, "");
        output_text(out, STYLE_PLAIN, "%s", *line);
        if (!out->markdown || line + 1 == lines.items + lines.count)
            output_newline(out);
    }
    memory_lines_free(&lines);
}

json_t *memory_json(const struct process *process)
{
    const struct {
        const char *key;
        double value;
    } figures[] = {
        {"peak_rss_bytes", process->peak_rss_bytes ? (double)process->peak_rss_bytes : NAN},
        {"rss_bytes", split_bytes(process)},
        {"heap_bytes", part_bytes(process, HL_MEMORY_HEAP)},
        {"mmap_bytes", part_bytes(process, HL_MEMORY_MAPPINGS)},
        {"file_bytes", part_bytes(process, HL_MEMORY_FILES)},
        {"other_bytes", other_bytes(process)},
        {"live_heap_bytes", live_bytes(process)},
        {"reserved_bytes", process->memory.time_ns ? (double)process->memory.mapped_bytes : NAN},
        {"stack_bytes", part_bytes(process, HL_MEMORY_STACKS)},
        {"global_bytes", part_bytes(process, HL_MEMORY_GLOBALS)},
    };
    json_t *memory = json_object();
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_object_set_new(memory, figures[i].key, json_figure(figures[i].value));
    return memory;
}
