/* libFuzzer target for everything that reads a trace. An input's first byte chooses its meaning:
 * even, the records of one chunk, which get a valid checksum; odd, a whole packed capture. */
#include "../unit/builder.h"

#include "analysis/call_tree.h"
#include "analysis/evaluation.h"
#include "analysis/lock_breakdown.h"
#include "base/file_io.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    if (data[0] % 2) {
        char path[32];
        int file = memfd_create("capture", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
        if (write_at(file, data + 1, size - 1, 0))
            read_everything(path);
        close(file);
    } else {
        struct builder *builder = builder_open();
        builder_raw_image(builder, data + 1, size - 1);
        read_everything(builder_finish(builder));
        builder_close(builder);
    }
    return 0;
}
