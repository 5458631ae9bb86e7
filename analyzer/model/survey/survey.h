/* The first of a capture's two readings. It skips the counters, and learns what they must be read
 * with: processes and threads, phases and pauses, peaks, and the names of locks. Nothing in it
 * depends on a filter, so one survey serves any number of them.
 *
 * Times are on the capture's clock. The survey owns all its strings. */
#ifndef MODEL_SURVEY_SURVEY_H
#define MODEL_SURVEY_SURVEY_H

#include "base/id_map.h"
#include "base/text.h"
#include "model/image_stacks.h"
#include "model/lock_kind.h"
#include "model/merged_time.h"
#include "model/process.h"
#include "model/survey/function_names.h"
#include "symbols/string_pool.h"

/* A stretch of one process's life in one phase and one state. */
struct stretch {
    uint64_t start_ns, end_ns;
    uint32_t phase; /* index in the survey's `phases` */
    bool recording; /* not paused */
    bool failed;    /* the recorder had stopped for good */
};

/* The moment of a peak: see counter.h. */
struct peak_point {
    uint32_t tick, threads;
    uint64_t epoch, bytes; /* the bytes are the recorder's own figure */
};

/* The ticks from `first_tick` up to the next run's, which no mark divides. */
struct tick_run {
    uint64_t start_ns;
    uint32_t first_tick, phase;
    struct peak_point peak; /* the highest in them */
};

struct clock_reading {
    uint64_t time_ns, cpu_ns;
};

struct surveyed_image {
    struct capture_image *file; /* null for an unrecorded process */
    struct process process;     /* neither selected nor summed, and without its stalls */
    VEC(struct thread) threads;
    VEC(struct stall) stalls;
    VEC(struct stretch) stretches; /* without gaps from its start; the last ends at UINT64_MAX */
    VEC(struct tick_run) tick_runs;
    merged_times merged; /* one for each merged tick */
    VEC(uint32_t) locks; /* by the image's id less one: an index in the survey's `locks` */
    VEC(struct clock_reading) cpu_readings; /* by rising time; only while samples are settled */
    /* Of an attached image: its clock at the start, and its threads' lives by their sampled number.
     */
    uint64_t earlier_cpu_ns, counted_thread_ns, counted_until_ns;
    const char *first_word; /* of its command line */
    uint32_t ticks, notes;
    uint64_t last_tick_ns, last_seen_ns;
    uint64_t self_timed_ns; /* since when it has ended its own ticks; 0 if it does not */
    bool end_guessed;
    bool summary_lost;
    bool heap_seen; /* it has allocated */
    struct hl_summary summary;
    VEC(struct resident_record) resident_changes; /* with each change for `bytes`; it may wrap */
    VEC(struct lost_record) lost;                 /* by its last leak check */
    uint64_t unsampled_cpu_ns;                    /* by which its CPU clock exceeds its samples */

    /* Private. */
    VEC(struct resident_record) residents;
    struct id_map resident_ids;
    struct peak_rss_record estimated_peak;
    uint64_t measured_high_water_bytes;
};

/* A mark or a snapshot. */
struct named_time {
    const char *name;
    uint64_t time_ns;
};

/* What `ctl` was asked to do. */
struct given_command {
    uint64_t time_ns;
    enum hl_command command;
    const char *name; /* may be empty */
};

/* An exec or a spawn. */
struct launch {
    uint64_t time_ns;
    uint32_t pid, obstacle;
    uint32_t starter; /* index in `images` */
    const char *path;
    bool recorded;
};

/* Locks that go by one name. */
struct lock_group {
    const char *name;
    const char *base;   /* the global's or the function's name within that */
    const char *origin; /* as in struct lock */
    enum hl_lock_kind kind;
};

/* Whose the samples of a thread of the events file are. */
struct sampled_thread {
    uint32_t image;  /* index in `images` plus one; 0 if they are nobody's */
    uint32_t thread; /* the image's id */
};

struct survey {
    struct capture *capture;
    struct symbols *symbols;
    struct function_names *function_names;
    const char *command; /* what was recorded */
    uint64_t start_ns, end_ns, start_unix_ns;
    uint32_t run_notes;
    uint64_t combined_rss_bytes;       /* the most; 0 if it was never measured */
    VEC(struct surveyed_image) images; /* by rising serial */
    text_list phases;                  /* in order of first use; item 0 is null, for no phase */
    merged_times merged; /* of all images and the events file, joined where they overlap */
    VEC(struct named_time) named_times;
    VEC(struct given_command) commands;
    VEC(struct launch) launches;
    VEC(struct lock_group) locks;               /* empty without `stacks` */
    struct sampling_record sampling;            /* the last; zeroed without --cpu */
    VEC(struct sampled_thread) sampled_threads; /* by id less one */
    /* Those of the image that has most, so that they need not be decoded again. Only with `stacks`.
     */
    struct image_stacks largest_stacks;
    const struct capture_image *largest_image;

    /* Private. */
    struct string_pool strings;
    struct id_map phase_ids;
};

struct survey_options {
    bool stacks;    /* names the locks */
    bool each_tick; /* makes each tick a run of its own, as a range of time needs */
};

/* Null with an error if the capture is unusable. It stays open, for the second reading. */
struct survey *survey_open(const char *path, struct survey_options options, struct error *error);
void survey_close(struct survey *survey);

/* Null if there is none. */
struct surveyed_image *survey_image_by_serial(const struct survey *survey, uint32_t serial);

/* A running process that is idle leaves no record, but is there until the capture ends. */
static inline uint64_t survey_alive_until_ns(const struct survey *survey,
                                             const struct process *process)
{
    return process->ending == PROCESS_RUNNING ? survey->end_ns : process->end_ns;
}

#endif
