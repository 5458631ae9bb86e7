#include "run/inspect/roots.h"

#include "base/text.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    NEWEST_FRAMES_BYTES = 32 * 1024,
    SIDE_STACK_BYTES = 128 * 1024, /* on which the recorder does its larger jobs */
    CHUNK_HEADER_BYTES = 16,
};

struct finder {
    const struct subject *subject;
    const region_list *regions;
    struct roots roots;
    struct stack_use {
        bool has_thread;
        uint64_t live_stack; /* 0 unless its thread is on it */
    } * stacks;              /* by region */
};

static void add_stack_words(struct finder *finder, uint64_t start, size_t most_bytes)
{
    const struct region *region = region_at(finder->regions, start);
    start = roundup(start, sizeof(uint64_t));
    size_t count = region ? MIN(region->end - start, most_bytes) / sizeof(uint64_t) : 0;
    size_t first = finder->roots.words.count;
    vec_extend_to(&finder->roots.words, first + count);
    subject_read(finder->subject, start, finder->roots.words.items + first,
                 count * sizeof(uint64_t));
}

/* A block that is in realloc is recorded neither where it was nor where it goes. The thread's
 * registers or newest frames have both places. */
static void add_moving_block(struct finder *finder, const struct halted_thread *thread,
                             size_t first_word)
{
    const struct subject *subject = finder->subject;
    uint64_t bytes = 0, word = thread->thread_pointer +
                               (uint64_t)(int64_t)subject->header->layout.resizing_offset;
    if (!subject_read(subject, word, &bytes, sizeof bytes) || !bytes)
        return;
    add_stack_words(finder, thread->live_stack, NEWEST_FRAMES_BYTES);
    for (size_t i = first_word; i < finder->roots.words.count; i++) {
        uint64_t start = finder->roots.words.items[i];
        const struct region *region = region_at(finder->regions, start);
        if (region && region->use == USE_HEAP)
            vec_push(&finder->roots.extents,
                     (struct extent){start, start + MIN(bytes, start) + CHUNK_HEADER_BYTES});
    }
}

static struct stack_use *stack_at(const struct finder *finder, uint64_t address)
{
    const struct region *region = region_at(finder->regions, address);
    return region && region->use == USE_STACK ? &finder->stacks[region - finder->regions->items]
                                              : NULL;
}

static void add_thread(struct finder *finder, const struct halted_thread *thread)
{
    size_t first_word = finder->roots.words.count;
    vec_each (word, &thread->registers)
        if (*word)
            vec_push(&finder->roots.words, *word);
    const struct region *region = region_at(finder->regions, thread->live_stack);
    if (region && region->use == USE_RECORDER)
        add_stack_words(finder, thread->live_stack, SIDE_STACK_BYTES);
    add_moving_block(finder, thread, first_word);

    struct stack_use *home = stack_at(finder, thread->thread_pointer);
    struct stack_use *current = stack_at(finder, thread->live_stack);
    if (home)
        home->has_thread = true;
    /* Only the first thread's descriptor is not on its stack. */
    if (current && region && (current == home || (!home && !region->descriptor)))
        current->live_stack = thread->live_stack;
    else if (current)
        current->has_thread = true;
}

/* glibc keeps an ended thread's stack for the next one, and a few blocks in its descriptor. */
static uint64_t live_start(const struct finder *finder, const struct region *stack)
{
    const struct stack_use *use = &finder->stacks[stack - finder->regions->items];
    if (use->live_stack && !(finder->subject->header->layout.flags & HL_LAYOUT_NESTED_STACKS))
        return use->live_stack;
    return stack->descriptor && !use->has_thread ? stack->descriptor : stack->start;
}

static void add_epoll_data(struct finder *finder, const char *descriptor)
{
    char *path = xasprintf("%s/fdinfo/%s", finder->subject->place.folder, descriptor), *line = NULL;
    FILE *watches = fopen(path, "re");
    for (size_t capacity = 0; watches && getline(&line, &capacity, watches) > 0;) {
        const char *data = strstr(line, " data:");
        if (data)
            vec_push(&finder->roots.words, strtoull(data + strlen(" data:"), NULL, 16));
    }
    if (watches)
        fclose(watches);
    free(line);
    free(path);
}

/* A server may keep its only pointer to a connection in its epoll set. */
static void add_epoll_sets(struct finder *finder)
{
    char *path = xasprintf("%s/fd", finder->subject->place.folder);
    DIR *descriptors = opendir(path);
    for (const struct dirent *entry = NULL; descriptors && (entry = readdir(descriptors));) {
        char target[32] = "";
        if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
            text_starts_with(target, "anon_inode:[eventpoll]"))
            add_epoll_data(finder, entry->d_name);
    }
    if (descriptors)
        closedir(descriptors);
    free(path);
}

static int compare_extents(const void *left, const void *right)
{
    const struct extent *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void join_extents(struct roots *roots)
{
    struct extent *last = NULL;
    vec_sort(&roots->extents, compare_extents);
    vec_each (extent, &roots->extents) {
        if (last && extent->start <= last->end)
            last->end = MAX(last->end, extent->end);
        else
            *(last = last ? last + 1 : roots->extents.items) = *extent;
    }
    roots->extents.count = last ? (size_t)(last - roots->extents.items) + 1 : 0;
}

struct roots roots_find(const struct subject *subject, const region_list *regions,
                        const struct halt *halt, bool cautious)
{
    struct finder finder = {subject, regions,
                            .stacks = xcalloc(regions->count, sizeof *finder.stacks)};
    vec_each (thread, &halt->threads)
        add_thread(&finder, thread);
    add_epoll_sets(&finder);
    vec_each (region, regions)
        if (region->use != USE_RECORDER && (region->use != USE_HEAP || cautious))
            vec_push(&finder.roots.extents,
                     (struct extent){region->use == USE_STACK ? live_start(&finder, region)
                                                              : region->start,
                                     region->end});
    join_extents(&finder.roots);
    free(finder.stacks);
    return finder.roots;
}

void roots_free(struct roots *roots)
{
    vec_free(&roots->extents);
    vec_free(&roots->words);
}
