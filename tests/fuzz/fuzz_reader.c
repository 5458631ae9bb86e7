/* libFuzzer target for everything that reads a trace. An input's first byte chooses its meaning.
 * Records get a valid checksum, and are also folded. */
#include "../unit/builder.h"

#include "analysis/call_tree.h"
#include "analysis/evaluation.h"
#include "analysis/lock_breakdown.h"
#include "base/file_io.h"
#include "run/fold/merge.h"
#include "trace/events.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum meaning { IMAGE_RECORDS, PACKED_CAPTURE, EVENTS_RECORDS, DIGEST_FILE, MEANINGS };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_everything(const char *path)
{
    struct error error;
    struct profile *profile = profile_load(path, (struct feed){0}, &error);
    if (!profile)
        return;
    call_tree tree = call_tree_build(profile, &(struct call_tree_options){.top = SIZE_MAX});
    call_tree_free(&tree);
    lock_stories_free(lock_stories(profile), profile);
    profile_free(profile);

    struct evidence evidence = {0};
    struct evaluation evaluation = {0};
    struct feed feeds[EVIDENCE_FEEDS];
    evidence_feeds(feeds, &evidence, NULL);
    if (load_feeds((struct load){.paths = &path, .path_count = 1}, feeds, COUNT_OF(feeds), &error))
        evaluation = evaluation_make(&evidence, false);
    evaluation_free(&evaluation);
    evidence_free(&evidence);
}

/* With no image, of the events file. */
static void draft_digest(const struct survey *survey, struct capture_image *image)
{
    struct source_file file;
    if (!source_open(&file, survey->capture, image ? HL_FILE_IMAGE : HL_FILE_EVENTS, image,
                     &(struct error){""}))
        return;
    file.stop_offset = file.source->end;
    struct grid grid = grid_of(survey);
    struct draft draft = {0};
    struct merge merge = {&file, &grid, thinning_create(survey, &grid), &draft};
    (image ? merge_image : merge_events)(merge);
    thinning_free(merge.thinning);
    draft_free(&draft);
    grid_free(&grid);
    source_close(&file);
}

static void fold_everything(const char *path)
{
    struct survey *survey = survey_open(path, (struct survey_options){0}, &(struct error){""});
    if (!survey)
        return;
    draft_digest(survey, NULL);
    vec_each (image, &survey->capture->images)
        draft_digest(survey, image);
    survey_close(survey);
}

static void try_packed(const byte_buffer *input)
{
    char path[32];
    int file = memfd_create("capture", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (write_at(file, input->items, input->count, 0))
        read_everything(path);
    close(file);
}

static void add_events(const char *path, const byte_buffer *records)
{
    struct events_file *events = events_open(path, &(struct error){""});
    if (events)
        events_append_encoded(events, records, &(struct error){""});
    events_close(events);
}

/* The header's checksum is made valid, and its image is the builder's. */
static void add_digest(const char *path, const byte_buffer *input)
{
    struct hl_digest_header header = {0};
    memcpy(&header, input->items, input->count < sizeof header ? input->count : sizeof header);
    header.file.pid = 1;
    header.file.serial = 0;
    header.crc = header_crc(&header, sizeof header);
    char *name = xasprintf("%s/1.0" HL_DIGEST_SUFFIX, path);
    int file = folder_open_file(AT_FDCWD, name, O_WRONLY | O_CREAT);
    if (write_at(file, input->items, input->count, 0))
        write_at(file, &header, sizeof header, 0);
    close_if_open(file);
    free(name);
}

static void try_folder(enum meaning meaning, const byte_buffer *input)
{
    struct builder *builder = builder_open();
    if (meaning == IMAGE_RECORDS) {
        builder_raw_image(builder, input->items, input->count);
    } else {
        builder_image(builder, &(struct process_record){.pid = 1, .start_ns = 1});
        builder_tick(builder, 1);
    }
    const char *path = builder_finish(builder);
    if (meaning == EVENTS_RECORDS)
        add_events(path, input);
    if (meaning == DIGEST_FILE)
        add_digest(path, input);
    read_everything(path);
    fold_everything(path);
    builder_close(builder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    byte_buffer input = {0};
    buffer_put(&input, data + 1, size - 1);
    if (data[0] % MEANINGS == PACKED_CAPTURE)
        try_packed(&input);
    else
        try_folder(data[0] % MEANINGS, &input);
    vec_free(&input);
    return 0;
}
