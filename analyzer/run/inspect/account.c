#include "run/inspect/account.h"

#include "base/clock.h"
#include "run/inspect/pages.h"
#include "run/inspect/regions.h"

#include <math.h>
#include <sys/param.h>

/* Inaccessible mappings are mostly reservations, but some were used before they were closed. */
enum { CLOSED_EMPTY_BYTES = 16 << 20 };

/* The pages of one region. */
struct census {
    uint64_t of_file, exclusive;
    /* Anonymous, and shared since a fork; or else only read, and so the zero page, which is not in
     * RSS. An older kernel does not tell which, but gives the total of the first kind. */
    uint64_t doubtful;
    bool may_be_zero;
    uint64_t new_of_file, new_doubtful; /* to the combined account */
};

struct counter {
    const struct subject *subject;
    const struct region *region;
    struct page_set *shared;
    struct census census;
};

static bool has_doubtful(const uint64_t *states, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((states[i] & (PAGE_RESIDENT | PAGE_EXCLUSIVE | PAGE_OF_FILE)) == PAGE_RESIDENT)
            return true;
    return false;
}

static bool count_pages(void *context, uint64_t address, uint64_t *states, size_t count)
{
    struct counter *counter = context;
    const struct region *region = counter->region;
    struct census *census = &counter->census;
    uint64_t page_bytes = counter->subject->page_bytes;
    uint64_t page = address / page_bytes, file_page = (address - region->file_origin) / page_bytes;
    /* Forks of one program share anonymous pages only at the same address. */
    uint64_t family = ~(uint64_t)counter->subject->header->layout.family;
    if (region->use != USE_RECORDER && has_doubtful(states, count))
        census->may_be_zero |= !pages_drop_zero(
            counter->subject, (struct extent){address, address + count * page_bytes}, states);
    for (size_t i = 0; i < count; i++) {
        if (!(states[i] & PAGE_RESIDENT))
            continue;
        if (states[i] & PAGE_OF_FILE && region->backing != BACKED_BY_NOTHING) {
            census->of_file++;
            census->new_of_file +=
                counter->shared && page_set_add(counter->shared, region->file, file_page + i);
        } else if (states[i] & PAGE_EXCLUSIVE) {
            census->exclusive++;
        } else if (!(states[i] & PAGE_OF_FILE)) {
            census->doubtful++;
            census->new_doubtful +=
                counter->shared && page_set_add(counter->shared, family, page + i);
        }
    }
    return true;
}

static bool take_census(struct census *censuses, const region_list *regions,
                        const struct subject *subject, struct page_set *shared)
{
    vec_each (region, regions) {
        struct counter counter = {subject, region, region->use == USE_RECORDER ? NULL : shared,
                                  .census = {0}};
        if ((region->is_accessible || region->use == USE_MAPPING) &&
            region->backing != BACKED_BY_HUGE_PAGES &&
            !pages_visit(subject, (struct extent){region->start, region->end},
                         region->is_accessible ? PAGES_LONG_EMPTY_BYTES : CLOSED_EMPTY_BYTES,
                         count_pages, &counter))
            return false;
        counter.census.doubtful = region->use == USE_RECORDER ? 0 : counter.census.doubtful;
        censuses[region - regions->items] = counter.census;
    }
    return true;
}

/* The fraction of the doubtful pages that are real. */
static double real_fraction(const struct census *censuses, size_t count, uint64_t anonymous_pages)
{
    double exclusive = 0, doubtful = 0;
    bool may_be_zero = false;
    for (size_t i = 0; i < count; i++) {
        exclusive += (double)censuses[i].exclusive;
        doubtful += (double)censuses[i].doubtful;
        may_be_zero |= censuses[i].may_be_zero;
    }
    return may_be_zero ? fmin(fmax(((double)anonymous_pages - exclusive) / doubtful, 0), 1) : 1;
}

/* In bytes. */
struct sums {
    double parts[HL_MEMORY_PARTS], own, untouched, mapped, combined;
};

static void add_to_owner(struct account_history *history, uint64_t owner, double bytes)
{
    uint32_t id = id_map_intern(&history->owner_ids, owner, (uint32_t)history->owners.count + 1);
    if (id > history->owners.count)
        vec_push(&history->owners, (struct owned){.owner = owner});
    history->owners.items[id - 1].bytes += bytes;
}

static void add_region(struct sums *sums, struct account_history *history,
                       const struct region *region, double file_bytes, double anonymous_bytes)
{
    static const enum hl_memory_part parts[] = {
        [USE_UNKNOWN] = HL_MEMORY_UNKNOWN,  [USE_HEAP] = HL_MEMORY_HEAP,
        [USE_LARGE_BLOCK] = HL_MEMORY_HEAP, [USE_MAPPING] = HL_MEMORY_MAPPINGS,
        [USE_STACK] = HL_MEMORY_STACKS,     [USE_MODULE] = HL_MEMORY_GLOBALS};
    double bytes = file_bytes + anonymous_bytes, size = (double)(region->end - region->start);
    if (region->use == USE_RECORDER) {
        sums->own += bytes;
        return;
    }
    bool is_file = region->backing == BACKED_BY_FILE && region->use != USE_HEAP;
    sums->parts[is_file ? HL_MEMORY_FILES : parts[region->use]] += file_bytes;
    sums->parts[parts[region->use]] += anonymous_bytes;
    if (region->use == USE_LARGE_BLOCK && !region->is_padded)
        sums->untouched += size - bytes;
    if (region->use == USE_MAPPING && region->backing != BACKED_BY_FILE)
        sums->mapped += size;
    if (region->use == USE_MAPPING && region->owner != HL_OWNER_UNRECORDED && bytes > 0)
        add_to_owner(history, region->owner, bytes);
}

static uint64_t live_bytes_plus_one(const struct subject *subject, const struct sums *sums)
{
    const struct hl_layout *layout = &subject->header->layout;
    int64_t live_bytes = 0;
    if (layout->flags & (HL_LAYOUT_UNRECORDED_BLOCKS | HL_LAYOUT_HEAP_UNSEEN) ||
        !subject_read(subject, layout->live_bytes, &live_bytes, sizeof live_bytes))
        return 0;
    return 1 + (uint64_t)fmin(fmax((double)live_bytes - sums->untouched, 0),
                              sums->parts[HL_MEMORY_HEAP]);
}

static void append_records(record_list *records, const struct subject *subject,
                           const struct sums *sums, struct account_history *history)
{
    struct memory_record memory = {
        .serial = subject->header->serial,
        .time_ns = clock_monotonic_ns(),
        .peak = {subject_status_bytes(subject, "\nVmHWM:"), (uint64_t)sums->own},
        .live_bytes_plus_one = live_bytes_plus_one(subject, sums),
        .mapped_bytes = (uint64_t)sums->mapped,
        .lists_all = !history->has_begun};
    for (int part = 0; part < HL_MEMORY_PARTS; part++)
        memory.parts[part] = (uint64_t)sums->parts[part];
    vec_push(records, (struct record){.tag = HL_RECORD_MEMORY, .memory = memory});
    history->has_begun = true;
    vec_each (owned, &history->owners) {
        if ((uint64_t)owned->bytes != owned->written_bytes)
            vec_push(records,
                     (struct record){
                         .tag = HL_RECORD_RESIDENT,
                         .resident = {memory.serial, memory.time_ns, hl_key_context(owned->owner),
                                      hl_key_node(owned->owner), (uint64_t)owned->bytes}});
        owned->written_bytes = (uint64_t)owned->bytes;
        owned->bytes = 0;
    }
}

/* The kernel's totals, as low as they were before and after the census. */
struct totals {
    uint64_t anonymous_bytes, rss_bytes;
};

static struct sums sum_regions(const region_list *regions, const struct census *censuses,
                               struct totals totals, uint64_t page_bytes,
                               struct account_history *history)
{
    struct sums sums = {0};
    double real = real_fraction(censuses, regions->count, totals.anonymous_bytes / page_bytes);
    double page = (double)page_bytes, unseen_bytes = (double)totals.rss_bytes;
    vec_each (region, regions) {
        const struct census *census = &censuses[region - regions->items];
        double file_bytes = (double)census->of_file * page;
        double anonymous_bytes =
            ((double)census->exclusive + real * (double)census->doubtful) * page;
        add_region(&sums, history, region, file_bytes, anonymous_bytes);
        unseen_bytes -= file_bytes + anonymous_bytes;
        if (region->use != USE_RECORDER)
            sums.combined += ((double)(census->new_of_file + census->exclusive) +
                              real * (double)census->new_doubtful) *
                             page;
    }
    sums.parts[HL_MEMORY_UNKNOWN] += fmax(unseen_bytes, 0);
    sums.combined += fmax(unseen_bytes, 0);
    return sums;
}

static bool lower_totals(struct totals *totals, struct subject *subject)
{
    struct process_place *place = &subject->place;
    proc_read(place->status, sizeof place->status, "%s/status", place->folder);
    totals->anonymous_bytes =
        MIN(totals->anonymous_bytes, subject_status_bytes(subject, "\nRssAnon:"));
    totals->rss_bytes = MIN(totals->rss_bytes, subject_status_bytes(subject, "\nVmRSS:"));
    return totals->rss_bytes;
}

bool account_take(record_list *records, struct subject *subject, struct account_history *history,
                  struct combined_account *combined)
{
    region_list regions = {0};
    struct totals totals = {UINT64_MAX, UINT64_MAX};
    bool taken = lower_totals(&totals, subject) && regions_read(&regions, subject);
    struct census *censuses = xcalloc(regions.count, sizeof *censuses);
    taken = taken && take_census(censuses, &regions, subject, combined ? &combined->pages : NULL) &&
            lower_totals(&totals, subject);
    if (taken) {
        struct sums sums = sum_regions(&regions, censuses, totals, subject->page_bytes, history);
        append_records(records, subject, &sums, history);
        subject->header->layout.measured_own_bytes = (uint64_t)sums.own;
        if (combined)
            combined->bytes += (uint64_t)sums.combined;
    }
    free(censuses);
    vec_free(&regions);
    return taken;
}

void account_history_free(struct account_history *history)
{
    id_map_free(&history->owner_ids);
    vec_free(&history->owners);
}
