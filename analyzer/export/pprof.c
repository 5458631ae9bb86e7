#include "export/pprof.h"

#include "base/hash.h"
#include "export/protobuf.h"

#include <math.h>

/* Field numbers of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
};
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

static const struct {
    enum metric metric;
    const char *name;
} usual_types[] = {
    {METRIC_ALLOCS, "alloc_objects"},        {METRIC_BYTES, "alloc_space"},
    {METRIC_LEAKED_ALLOCS, "inuse_objects"}, {METRIC_LEAKED_BYTES, "inuse_space"},
    {METRIC_CONTENDED, "contentions"},       {METRIC_WAIT_NS, "delay"},
    {METRIC_PEAK_BYTES, "peak_space"},       {METRIC_ACQUISITIONS, "acquisitions"},
    {METRIC_CAUSED_WAIT_NS, "caused_delay"}, {METRIC_CPU_NS, "cpu"},
    {METRIC_BLOCKED_NS, "blocked"},
};

struct string {
    char *text;
    uint32_t index;
    UT_hash_handle hh;
};

/* Tables are written an entry at a time, as each is first needed. */
struct pprof {
    struct protobuf_file out;
    VEC(enum metric) metrics;
    struct string *strings;
    struct id_map mappings, functions;
    uint32_t locations;
};

static uint32_t string_index(struct pprof *pprof, const char *text)
{
    struct string *string = NULL;
    HASH_FIND_STR(pprof->strings, text, string);
    if (string)
        return string->index;
    string = xcalloc(1, sizeof *string);
    string->text = xstrdup(text);
    string->index = HASH_COUNT(pprof->strings);
    HASH_ADD_KEYPTR(hh, pprof->strings, string->text, strlen(text), string);
    char *valid = text_valid_utf8(text);
    protobuf_put_text(&pprof->out.message, PROFILE_STRING, valid);
    free(valid);
    return string->index;
}

/* Types, labels and lines are each two numbers, in fields 1 and 2. */
static void put_pair(byte_buffer *message, unsigned field, uint64_t first, uint64_t second)
{
    byte_buffer pair = {0};
    protobuf_put_number(&pair, 1, first);
    protobuf_put_number(&pair, 2, second);
    protobuf_put_inner(message, field, &pair);
    vec_free(&pair);
}

/* A type and its unit, or a label's key and text. */
static void put_strings(struct pprof *pprof, byte_buffer *message, unsigned field,
                        const char *first, const char *second)
{
    uint32_t first_index = string_index(pprof, first);
    put_pair(message, field, first_index, string_index(pprof, second));
}

static void put_entry(struct pprof *pprof, unsigned field, byte_buffer *entry)
{
    protobuf_put_inner(&pprof->out.message, field, entry);
    protobuf_file_drain(&pprof->out);
    vec_free(entry);
}

static uint32_t mapping_id(struct pprof *pprof, const char *module)
{
    uint32_t file = string_index(pprof, module), new_id = (uint32_t)pprof->mappings.count + 1;
    uint32_t id = id_map_intern(&pprof->mappings, file, new_id);
    if (id == new_id) {
        byte_buffer mapping = {0};
        protobuf_put_number(&mapping, MAPPING_ID, id);
        protobuf_put_number(&mapping, MAPPING_FILE, file);
        /* Without all four, readers go looking for the binary. */
        for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINES; flag++)
            protobuf_put_number(&mapping, flag, 1);
        put_entry(pprof, PROFILE_MAPPING, &mapping);
    }
    return id;
}

static uint32_t function_id(struct pprof *pprof, const struct profile *profile, uint32_t node)
{
    uint32_t name = string_index(pprof, node_function(profile, node)->name);
    uint32_t file = string_index(pprof, node_location(profile, node)->file ?: "");
    uint32_t new_id = (uint32_t)pprof->functions.count + 1;
    uint32_t id = id_map_intern(&pprof->functions, id_pair(name, file), new_id);
    if (id == new_id) {
        byte_buffer function = {0};
        protobuf_put_number(&function, FUNCTION_ID, id);
        protobuf_put_number(&function, FUNCTION_NAME, name);
        protobuf_put_number(&function, FUNCTION_FILE, file);
        put_entry(pprof, PROFILE_FUNCTION, &function);
    }
    return id;
}

static bool is_inlined(const struct profile *profile, uint32_t node)
{
    return node_location(profile, node)->inlined && node_parent(profile, node);
}

/* A pprof location is a real function's line, after those of the functions inlined into it. */
static void put_location(struct pprof *pprof, const struct profile *profile, uint32_t node)
{
    byte_buffer location = {0};
    protobuf_put_number(&location, LOCATION_ID, ++pprof->locations);
    for (;; node = node_parent(profile, node)) {
        put_pair(&location, LOCATION_LINE, function_id(pprof, profile, node),
                 node_location(profile, node)->line);
        if (!is_inlined(profile, node))
            break;
    }
    protobuf_put_number(&location, LOCATION_MAPPING,
                        mapping_id(pprof, node_function(profile, node)->module));
    put_entry(pprof, PROFILE_LOCATION, &location);
}

struct frame {
    uint32_t location; /* pprof's */
    uint32_t caller;   /* the node that called the real function */
};

/* A frame for each node. Allocated. */
static struct frame *put_locations(struct pprof *pprof, const struct profile *profile)
{
    struct frame *frames = xcalloc(profile->nodes.count, sizeof *frames);
    struct id_map known = {0};
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        uint32_t parent = node_parent(profile, node);
        struct frame outer = is_inlined(profile, node) ? frames[parent] : (struct frame){0, parent};
        uint64_t key = id_pair(outer.location, profile->nodes.items[node].location);
        frames[node] =
            (struct frame){id_map_intern(&known, key, pprof->locations + 1), outer.caller};
        if (frames[node].location > pprof->locations)
            put_location(pprof, profile, node);
    }
    id_map_free(&known);
    return frames;
}

/* False if all are 0. */
static bool put_values(const struct pprof *pprof, byte_buffer *values,
                       const struct profile *profile, const struct tally *tally, int sign)
{
    bool any = false;
    vec_each (metric, &pprof->metrics) {
        double value = metric_value(profile, tally, *metric);
        int64_t whole = fabs(value) < 0x1p63 ? sign * (int64_t)value : 0;
        buffer_put_number(values, (uint64_t)whole);
        any |= whole != 0;
    }
    return any;
}

static void put_labels(struct pprof *pprof, byte_buffer *sample, const struct process *process)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%u", process->pid);
    put_strings(pprof, sample, SAMPLE_LABEL, "host", process->host);
    put_strings(pprof, sample, SAMPLE_LABEL, "process", process->name);
    put_strings(pprof, sample, SAMPLE_LABEL, "pid", pid);
}

void pprof_add(struct pprof *pprof, const struct profile *profile,
               const struct process_stacks *stacks, bool is_baseline)
{
    struct frame *frames = put_locations(pprof, profile);
    byte_buffer list = {0};
    vec_each (stack, &stacks->list) {
        list.count = 0;
        if (!put_values(pprof, &list, profile, &stack->tally, is_baseline ? -1 : 1))
            continue;
        byte_buffer sample = {0};
        protobuf_put_inner(&sample, SAMPLE_VALUES, &list);
        uint32_t node = stack->node;
        do {
            buffer_put_number(&list, frames[node].location);
            node = frames[node].caller;
        } while (node);
        protobuf_put_inner(&sample, SAMPLE_LOCATIONS, &list);
        put_labels(pprof, &sample, &profile->processes.items[stack->process]);
        if (is_baseline)
            put_strings(pprof, &sample, SAMPLE_LABEL, "pprof::base", "true");
        put_entry(pprof, PROFILE_SAMPLE, &sample);
    }
    vec_free(&list);
    free(frames);
}

static void put_type(struct pprof *pprof, enum metric metric, const char *name, enum metric shown)
{
    enum unit unit = metric_table[metric].unit;
    put_strings(pprof, &pprof->out.message, PROFILE_SAMPLE_TYPE, name,
                unit == UNIT_BYTES ? "bytes"
                : unit == UNIT_NS  ? "nanoseconds"
                                   : "count");
    if (metric == shown)
        protobuf_put_number(&pprof->out.message, PROFILE_DEFAULT_TYPE, string_index(pprof, name));
    vec_push(&pprof->metrics, metric);
}

static void put_types(struct pprof *pprof, const struct profile *profile, enum metric shown)
{
    bool shown_is_usual = false;
    for (size_t i = 0; i < COUNT_OF(usual_types); i++) {
        enum metric metric = usual_types[i].metric;
        if (metric == shown || !isnan(metric_value(profile, &profile->totals, metric)))
            put_type(pprof, metric, usual_types[i].name, shown);
        shown_is_usual |= metric == shown;
    }
    if (!shown_is_usual)
        put_type(pprof, shown, metric_table[shown].key, shown);
}

struct pprof *pprof_open(FILE *file, const struct profile *profile, enum metric shown)
{
    struct pprof *pprof = xcalloc(1, sizeof *pprof);
    byte_buffer *message = &pprof->out.message;
    protobuf_file_open(&pprof->out, file);
    string_index(pprof, "");
    put_types(pprof, profile, shown);
    put_strings(pprof, message, PROFILE_PERIOD_TYPE, "space", "bytes");
    protobuf_put_number(message, PROFILE_PERIOD, profile->sample_bytes ?: 1);
    protobuf_put_number(message, PROFILE_TIME, profile->captures.items->start_unix_ns);
    protobuf_put_number(message, PROFILE_DURATION, profile->duration_ns);
    if (*profile->selection)
        protobuf_put_number(message, PROFILE_COMMENT, string_index(pprof, profile->selection));
    vec_each (limitation, &profile->limitations)
        protobuf_put_number(message, PROFILE_COMMENT, string_index(pprof, limitation->text));
    /* Readers take the first mapping for the program. */
    if (profile->processes.count)
        mapping_id(pprof, profile->processes.items->executable);
    return pprof;
}

static void free_string(struct string *string)
{
    free(string->text);
    free(string);
}

void pprof_close(struct pprof *pprof)
{
    protobuf_file_close(&pprof->out);
    hash_free_all(pprof->strings, free_string);
    id_map_free(&pprof->mappings);
    id_map_free(&pprof->functions);
    vec_free(&pprof->metrics);
    free(pprof);
}
