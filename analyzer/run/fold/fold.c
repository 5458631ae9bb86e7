#include "run/fold/fold.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "run/control.h"
#include "run/fold/merge.h"
#include "run/fold/swap.h"
#include "trace/codec.h"
#include "trace/usage.h"

#include <sys/param.h>
#include <unistd.h>

enum {
    LEAST_WORTH_FOLDING_BYTES = 8 << 10,
    FOLDS_IN_KEPT_TIME = 4,
    REST_PER_WORK = 50,
    LONGEST_REST_PERIODS = 8, /* or a busy capture would grow faster than it is folded */
    MANY_IMAGES = 1000,
};

#define LOOK_EVERY_NS (SECOND_NS / 4)

struct fold {
    struct fold_options options;
    struct survey *survey;
    struct grid grid;
    uint64_t recent_ns; /* nothing from then on is folded */
};

/* Of a chunk's ticks, or of its readings and samples; 0 if it has none. */
static uint64_t latest_time_ns(struct cursor records, bool is_of_image)
{
    uint32_t any_ids[HL_ID_SPACES];
    memset(any_ids, UINT8_MAX, sizeof any_ids);
    uint64_t latest_ns = 0;
    struct cursor fields;
    for (unsigned tag = 0; cursor_record(&records, &tag, &fields);) {
        struct record record = {.tag = tag};
        bool is_timed = is_of_image ? tag == HL_RECORD_TICK
                                    : tag == HL_RECORD_SAMPLE || tag == HL_RECORD_MEMORY ||
                                          tag == HL_RECORD_STACK_SAMPLE;
        if (!is_timed || !record_decode(&fields, any_ids, &record, NULL))
            continue;
        uint64_t time_ns = tag == HL_RECORD_TICK     ? record.tick.time_ns
                           : tag == HL_RECORD_SAMPLE ? record.sample.time_ns
                           : tag == HL_RECORD_MEMORY
                               ? record.memory.time_ns
                               : record.stack_sample.time_ns + record.stack_sample.span_ns;
        latest_ns = MAX(latest_ns, time_ns);
    }
    return latest_ns;
}

/* Sets `stop_offset` to the first chunk that must stay, and returns its position. The last one with
 * a time always stays, since a live file and the next appender take up from that. */
static uint64_t find_stop(const struct fold *fold, struct source_file *file)
{
    uint64_t position = 0, time_ns = 0;
    struct chunk_cursor chunk = source_trace_chunks(file);
    struct cursor records;
    for (uint64_t offset = chunk.offset;
         time_ns < fold->recent_ns && chunk_next(&chunk) && chunk.header.type != HL_CHUNK_END;
         offset = chunk.offset) {
        if (chunk.skipped || !chunk_load(&chunk, file->capture->buffers, &records)) {
            source_note_damage(file, "a chunk is damaged");
        } else if ((time_ns = latest_time_ns(records, file->image))) {
            file->stop_offset = offset;
            position = chunk.header.position;
        }
    }
    return position;
}

/* So the digest of a process that has ended goes on shrinking. */
static bool cells_have_grown(const struct fold *fold, const struct surveyed_image *image)
{
    for (size_t i = 1; image && i < image->merged.count; i++)
        if (grid_cell(&fold->grid, image->merged.items[i - 1].first_ns) ==
            grid_cell(&fold->grid, image->merged.items[i].first_ns))
            return true;
    return false;
}

/* Empty if it would save nothing. */
static byte_buffer make_digest(const struct fold *fold, struct source_file *file,
                               const struct surveyed_image *image)
{
    uint64_t position = find_stop(fold, file);
    struct chunk_cursor newly_folded = source_trace_chunks(file);
    uint64_t new_bytes = newly_folded.end - newly_folded.offset;
    if (!position || file->damage[0] ||
        (new_bytes < LEAST_WORTH_FOLDING_BYTES && !cells_have_grown(fold, image)))
        return (byte_buffer){0};
    struct draft draft = {0};
    struct merge merge = {file, &fold->grid, thinning_create(fold->survey, &fold->grid), &draft};
    (image ? merge_image : merge_events)(merge);
    byte_buffer digest = draft_encode(&draft, file, position);
    thinning_free(merge.thinning);
    draft_free(&draft);
    if (digest.count >= file->source->digest_bytes + new_bytes)
        vec_free(&digest);
    return digest;
}

static bool fold_open_file(const struct fold *fold, struct source_file *file,
                           const struct surveyed_image *image, struct error *error)
{
    if (image && image->file->version == 1)
        return error_set(error, "format version 1 has no digests; record it again");
    byte_buffer digest = make_digest(fold, file, image);
    uint64_t folded_end = digest.count ? file->stop_offset : file->source->folded_end;
    bool swapped =
        (!file->damage[0] ||
         error_set(error, "%s, so it is left as it is; start a new recording to have it folded",
                   file->damage)) &&
        (!digest.count || swap_digest(file, &digest, fold->options.warn, error));
    vec_free(&digest);
    /* Also with no new digest, since the last fold may have been killed before this. */
    return swapped && swap_free_space(file, folded_end, error);
}

/* With no image, the events file. */
static bool fold_file(const struct fold *fold, const struct surveyed_image *image,
                      struct error *error)
{
    struct capture *capture = fold->survey->capture;
    struct source_file file;
    if (!source_open(&file, capture, image ? HL_FILE_IMAGE : HL_FILE_EVENTS,
                     image ? image->file : NULL, error))
        return false;
    bool folded = file.descriptor < 0 || fold_open_file(fold, &file, image, error) ||
                  error_wrap(error, "cannot fold %s/%s", capture->path, file.name.text);
    source_close(&file);
    return folded;
}

/* --max-size then goes by what is left. */
static void discount_freed_bytes(const struct control *control)
{
    uint64_t *stored_bytes = &control->page->stored_bytes;
    uint64_t counted_bytes = __atomic_load_n(stored_bytes, __ATOMIC_SEQ_CST);
    uint64_t used_bytes = capture_usage(control->folder).bytes;
    __atomic_sub_fetch(stored_bytes, counted_bytes - MIN(counted_bytes, used_bytes),
                       __ATOMIC_SEQ_CST);
}

static bool fold_locked(const struct control *control, struct fold_options options,
                        struct error *error)
{
    struct survey *survey = survey_open(control->folder, (struct survey_options){0}, error);
    if (!survey)
        return false;
    struct fold fold = {options, survey, grid_of(survey),
                        survey->end_ns - MIN(survey->end_ns, options.keep_ns)};
    bool folded = fold_file(&fold, NULL, error);
    vec_each (image, &survey->images)
        if (image->file && image->process.start_ns < fold.recent_ns)
            folded &= fold_file(&fold, image, error);
    grid_free(&fold.grid);
    survey_close(survey);
    discount_freed_bytes(control);
    return folded;
}

/* `may_pass` is set to whether trying again could help. */
static bool fold_once(const struct control *control, struct fold_options options, bool *may_pass,
                      struct error *error)
{
    int lock = swap_lock_folder(control->folder_fd, error);
    *may_pass = lock >= 0;
    bool folded = lock >= 0 ? fold_locked(control, options, error)
                            : error_wrap(error, "cannot fold %s", control->folder);
    close_if_open(lock);
    return folded;
}

static bool open_folder(struct control *control, const char *path, struct error *error)
{
    if (capture_form_of(path) == CAPTURE_PACKED)
        return error_set(error, "%s is packed; fold the capture's folder, and pack that again",
                         path);
    return control_open(control, path, error);
}

bool fold_capture(const char *path, struct fold_options options, struct error *error)
{
    struct control control = {0};
    if (!open_folder(&control, path, error))
        return false;
    bool folded = fold_once(&control, options, &(bool){0}, error);
    control_close(&control);
    return folded;
}

/* False if the recording ended first. */
static bool rest(const struct control *control, uint64_t keep_ns, uint64_t worked_ns)
{
    uint64_t period_ns = keep_ns / FOLDS_IN_KEPT_TIME;
    uint64_t rest_ns =
        MAX(period_ns, MIN(worked_ns * REST_PER_WORK / LONGEST_REST_PERIODS, period_ns) *
                           LONGEST_REST_PERIODS);
    for (uint64_t rested_ns = 0; folder_is_running(control->folder_fd);
         rested_ns += LOOK_EVERY_NS) {
        if (rested_ns >= rest_ns)
            return true;
        usleep(LOOK_EVERY_NS / 1000);
    }
    return false;
}

/* Returns whether it did. */
static bool warn_of_many_images(const struct control *control, struct fold_options options)
{
    if (__atomic_load_n(&control->page->images, __ATOMIC_RELAXED) <= MANY_IMAGES)
        return false;
    options.warn("%s has over %d processes, and grows with each, since folding keeps the stacks "
                 "and totals of those that ended; record only the long-lived ones, "
                 "with --no-follow or attach",
                 control->folder, MANY_IMAGES);
    return true;
}

bool fold_follow(const char *path, struct fold_options options, struct error *error)
{
    struct control control = {0};
    if (!open_folder(&control, path, error))
        return false;
    struct error told = {""};
    bool may_pass = true, told_of_images = false;
    for (bool goes_on = true; goes_on;) {
        struct error problem = {""};
        uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        bool folded = fold_once(&control, options, &may_pass, &problem);
        if (!may_pass)
            *error = problem;
        else if (!folded && strcmp(problem.text, told.text) != 0)
            options.warn("%s", (told = problem).text);
        told_of_images = told_of_images || warn_of_many_images(&control, options);
        goes_on = may_pass &&
                  rest(&control, options.keep_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    }
    control_close(&control);
    return may_pass;
}
