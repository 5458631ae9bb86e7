/* The state of a load, shared by the files of this folder.
 *
 * Each capture is read twice. The survey skips the counters, and learns what they must be read
 * with: the threads' last names, the locks' names, the time range and each process's peak. */
#ifndef MODEL_LOADER_H
#define MODEL_LOADER_H

#include "base/id_map.h"
#include "model/load.h"
#include "model/names.h"
#include "symbols/symbols.h"
#include "trace/reader.h"

/* The moment of a process's peak: see counter.h. */
struct peak_point {
    bool found;
    uint32_t tick, threads;
    uint64_t epoch, bytes; /* the bytes are the recorder's own figure */
    bool at_tick_end;      /* the process was idle all through the range, so nothing is taken off */
};

/* The ticks from `first_tick` on are in this phase. */
struct tick_phase {
    uint32_t first_tick, phase; /* the phase's index plus one, or 0 */
    bool selected;
};

struct phase_peak {
    uint32_t phase;
    struct peak_point point;
};

/* What an image's ticks and marks say of its peaks within the selected time. */
struct peaks {
    struct peak_point point;
    VEC(struct phase_peak) of_phases; /* by rising tick */
    VEC(struct tick_phase) tick_phases;
};

struct peak_search {
    struct peaks found;
    struct id_map phase_slots; /* indexes in `of_phases`, plus one */
    uint32_t ticks, threads;   /* seen so far; at the last tick */
    uint64_t tick_ns;
    struct tick_phase marked, current; /* of the next tick, and of the last */
};

/* What the survey learns of an image. */
struct surveyed_image {
    struct capture_image *image;
    uint32_t process, first_thread;
    uint32_t ticks, threads, notes;
    uint64_t last_tick_ns, last_seen_ns;
    uint64_t self_timed_ns; /* since when it has ended its own ticks; 0 if it does not */
    uint64_t failed_ns;     /* when recording stopped for good, or 0 */
    bool end_guessed;
    bool summary_lost;
    bool heap_seen; /* an allocation, whatever the filter */
    struct hl_summary summary;
    struct peaks peaks;
    VEC(uint32_t) locks; /* by the image's id: an index in `lock_origins` */
};

/* A stretch of one process's life with one phase, recording or paused. */
struct stretch {
    uint64_t start_ns, end_ns;
    uint32_t process, phase; /* the phase's index plus one, or 0 */
    bool recording;
};

struct named_time {
    const char *name;
    uint64_t time_ns;
};

struct launch {
    uint64_t time_ns;
    uint32_t pid, obstacle;
    uint32_t starter; /* index in the profile's processes */
    const char *path;
    bool recorded;
};

/* Where a lock came from, and the group in the profile that this makes it part of. */
struct lock_origin {
    enum hl_lock_origin kind;
    const char *base;          /* the global's or the site's name */
    const char *module;        /* with `position`, tells apart origins that share a base */
    uint64_t position, offset; /* UINT64_MAX for any offset in an array */
    uint32_t lock;
    bool rwlock, selected;
};

/* What one address stands for: a run of `code_locations`, less the hidden ones. */
struct code {
    uint32_t first, count;
    uint8_t marks;
    bool resolved;
};

enum { MARK_FOCUSED = 1, MARK_EXCLUDED = 2, MARK_HIDDEN = 4 };

struct capture_state {
    struct capture *capture;
    struct symbols *symbols; /* null with `totals_only` */
    uint32_t index;
    VEC(struct surveyed_image) images;
    VEC(struct stretch) stretches;
    VEC(struct named_time) named_times;
    VEC(struct launch) launches;
    VEC(struct stall_record) stalls;
    VEC(struct lock_origin) lock_origins;
    uint32_t run_notes;
    uint64_t ticks, ticks_read;
    uint64_t opened_ns;

    /* Of the selected processes and the range. */
    bool has_recorded_time, has_tick;
    uint64_t overlapping_interval_ns; /* of a tick that starts before it and may reach into it */

    VEC(struct code) codes; /* by code_symbol.index */
    VEC(uint32_t) code_locations;
};

struct image_node {
    uint32_t parent, code;
    uint32_t node;  /* in the profile, plus one; 0 until it is needed */
    uint32_t stack; /* likewise */
    uint8_t marks;
};

struct image_segment {
    uint32_t parent, segment; /* the profile segment's index plus one */
    bool named, selected;     /* by --segment: itself, and itself or one around it */
    bool repeated;            /* one around it has the same name */
    const char *path;
};

struct image_context {
    uint32_t thread, phase, segment;
    bool selected, phase_selected; /* by thread and segment, and by phase */
    struct tally tally;
    struct amount peak, shrinkage;
};

/* Allocations of one kind whose innermost lock --lock does not select, though one held around it
 * may be. */
struct nested_allocations {
    struct hl_counter inner;
    uint64_t outer_allocs, outer_bytes;
};

/* A tally's part of a process's peak. Only the highest peak's parts end up in the profile. */
enum peak_holder { PEAK_OF_STACK, PEAK_OF_CLASS, PEAK_OF_SEGMENT };

struct peak_part {
    enum peak_holder holder;
    uint32_t index;
    struct amount amount;
};

typedef VEC(struct peak_part) peak_parts;

/* Live bytes: all of them, and those that the filter selects. */
struct heap_level {
    int64_t whole_bytes;
    struct amount selected;
};

/* How the heap changed after the tick of one phase's peak: up to the next such peak, and up to the
 * end of that one's tick. */
struct peak_step {
    struct heap_level to_peak, to_tick_end;
};

struct image_state {
    const struct surveyed_image *surveyed;
    uint64_t sample_bytes;
    VEC(struct symbol_module *) modules;
    VEC(uint32_t) frames; /* indexes in `codes` */
    VEC(struct image_node) nodes;
    text_list names;
    VEC(struct image_segment) segments;
    VEC(struct image_context) contexts;
    uint32_t unknown_thread; /* index plus one, once context 0 has been used */

    uint32_t first_tick, end_tick; /* the ticks in range so far */
    uint64_t earlier_tick_ns;      /* of the last tick before them */
    VEC(uint64_t) tick_times;      /* kept only for an observer */

    int64_t whole_peak_bytes; /* whatever the filter */
    peak_parts peak_parts;
    VEC(struct peak_step) peak_steps; /* one for each of the phases' peaks */
    struct id_map peak_part_ids;
    VEC(struct nested_allocations) nested;
    struct id_map nested_ids;
};

/* What the limitations say, summed over captures. */
struct shortfalls {
    uint64_t losses[HL_LOSS_KINDS];
    size_t processes, heapless_processes;
    bool has_recorded_time; /* in the range, in any capture */
    struct hl_delay delay;
    uint64_t duration_ns, wait_ns; /* to compare the delay with, so whatever the filter */
};

struct loader {
    struct profile *profile;
    const struct filter *filter;
    struct observer observer;
    bool totals_only, may_cut_stalls;
    const uint32_t *only_serial;
    void (*progress)(double fraction);
    size_t capture_count;

    bool *matched[SELECTOR_COUNT]; /* by pattern */
    uint64_t size_classes;         /* a bit for each that --size selects */

    struct capture_state capture;
    struct image_state image;

    VEC(uint8_t) function_marks;
    VEC(uint32_t) node_stacks;    /* by node: its stack's index plus one, or 0 */
    VEC(uint32_t) first_children; /* by node */
    struct id_map function_files, locations, nodes;
    struct id_map lock_uses, lock_pairs, class_locks, tripwire_hits;

    int64_t highest_peak_bytes;
    peak_parts highest_peak_parts;
    VEC(int64_t) highest_phase_peak_bytes; /* by phase */
    struct shortfalls shortfalls;
};

/* selection.c */
bool selection_begin(struct loader *loader, struct error *error);
static inline bool selection_uses(const struct loader *loader, enum selector selector)
{
    return loader->filter->patterns[selector].count > 0;
}
/* True if a pattern matches, which is noted. */
bool selection_matches(struct loader *loader, enum selector selector, const char *name);
/* The same for a segment path, which only a pattern with a slash can match. */
bool selection_matches_path(struct loader *loader, const char *path);
/* True also if there are no patterns. A null name matches none. */
bool selection_admits(struct loader *loader, enum selector selector, const char *name);
bool selection_admits_number(struct loader *loader, enum selector selector, uint32_t number);
bool selection_admits_phase(struct loader *loader, uint32_t phase);
/* Whether the filter takes or leaves a block only by its process and time. */
bool selection_keeps_all_blocks(const struct loader *loader);
/* Sets the capture's from_ns and to_ns. */
bool selection_resolve_range(struct loader *loader, struct error *error);
void selection_list_unmatched(struct loader *loader);

/* survey.c and durations.c */
bool survey_capture(struct loader *loader, struct error *error);
void durations_add_capture(struct loader *loader);

/* stalls.c */
void stalls_assign(struct loader *loader);

/* range.c says when the selected range cannot be resolved. */
void range_end_image(struct loader *loader);
void range_end_capture(struct loader *loader);
void range_end_load(struct loader *loader);

/* identities.c */
static inline bool pid_namespaces_match(uint64_t a, uint64_t b)
{
    return !a || !b || a == b;
}
/* Sets each process's distinct_pid, and adds to the profile's count. */
void identities_assign(struct loader *loader);
/* Sets each launch's `recorded`. */
void identities_match_launches(struct loader *loader);

/* peak_search.c */
void peak_search_take(struct loader *loader, struct peak_search *search,
                      const struct record *record, uint32_t marked_phase);
/* Frees the search, and hands over what it found. */
struct peaks peak_search_finish(struct peak_search *search);
struct tick_phase peaks_phase_at(const struct peaks *peaks, uint32_t tick);
void peaks_free(struct peaks *peaks);

/* peak.c */
void peak_begin_image(struct loader *loader);
/* The index of the first phase's peak in this tick or later; their count if there is none. */
size_t peak_step_at(const struct loader *loader, uint32_t tick);
/* Takes every heap counter. `selected` is by all but time. */
void peak_take(struct loader *loader, const struct counts_record *counts,
               const struct hl_counter *counter, size_t step, bool selected);
void peak_add_part(struct loader *loader, enum peak_holder holder, uint32_t index,
                   struct amount amount);
void peak_end_image(struct loader *loader);
void peak_apply(struct loader *loader);

/* lock_names.c */
struct lock_survey {
    VEC(struct symbol_module *) modules;
    VEC(struct frame_record) frames;
    VEC(struct node) nodes; /* `location` holds the frame */
};
void lock_survey_take(struct loader *loader, struct lock_survey *survey,
                      struct surveyed_image *image, const struct record *record);
void lock_survey_free(struct lock_survey *survey);
void lock_names_assign(struct loader *loader);

/* stacks.c, contexts.c and counters.c take the records of the second reading. */
void stacks_begin_image(struct loader *loader);
void stacks_take(struct loader *loader, const struct record *record);
/* The index in profile.stacks for an image's node. */
uint32_t stacks_intern(struct loader *loader, uint32_t image_node);
void contexts_begin_image(struct loader *loader);
void contexts_take(struct loader *loader, const struct record *record);
void contexts_end_image(struct loader *loader);
void counters_take(struct loader *loader, const struct counts_record *counts);
void counters_end_image(struct loader *loader);

/* rollup.c */
void rollup_profile(struct profile *profile);

/* limitations.c */
void limitation_add(struct profile *profile, const char *id, bool loss, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void limitations_add_capture(struct loader *loader);
void limitations_add_last(struct loader *loader);

static inline struct profile_capture *loader_capture(const struct loader *loader)
{
    return &loader->profile->captures.items[loader->capture.index];
}

static inline struct process *loader_process(const struct loader *loader,
                                             const struct surveyed_image *image)
{
    return &loader->profile->processes.items[image->process];
}

/* A running process that is idle leaves no record, but is there until the capture ends. */
static inline uint64_t loader_alive_until_ns(const struct loader *loader,
                                             const struct process *process)
{
    return process->ending == PROCESS_RUNNING ? loader_capture(loader)->end_ns : process->end_ns;
}

#endif
