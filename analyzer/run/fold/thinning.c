#include "run/fold/thinning.h"

#include "base/hash.h"
#include "trace/codec.h"
#include "trace/reader.h"

#include <sys/param.h>

#define READINGS                                                                                   \
    (RECORD_BIT(HL_RECORD_THREAD_NAME) | RECORD_BIT(HL_RECORD_SPAN) |                              \
     RECORD_BIT(HL_RECORD_LONG_WAIT) | RECORD_BIT(HL_RECORD_METRIC) |                              \
     RECORD_BIT(HL_RECORD_ALLOCATOR) | RECORD_BIT(HL_RECORD_SAMPLE) |                              \
     RECORD_BIT(HL_RECORD_MEMORY) | RECORD_BIT(HL_RECORD_RESIDENT) |                               \
     RECORD_BIT(HL_RECORD_COMBINED_RSS) | RECORD_BIT(HL_RECORD_SAMPLING))

/* What a reading may be kept for. The first two need no score. */
enum merit { LAST, FIRST, HIGHEST, HIGHEST_MARK, FIRST_AT_HIGHEST_MARK, HIGHEST_LESS_OWN };

/* Of the readings that share all this, one is kept. */
struct contest {
    uint32_t tag, merit;
    uint64_t subject, detail, since_ns;
};

struct leader {
    struct contest contest;
    uint64_t score, reading;
    UT_hash_handle hh;
};

/* The lives of an image's threads, as its samples count them. */
struct thread_clock {
    uint64_t time_ns, unwritten_ns;
    bool has_skipped;
};

struct thinning {
    const struct survey *survey;
    const struct grid *grid;
    struct leader *leaders;
    uint64_t weighed, put; /* readings are numbered from 1 */
    struct id_map kept, clock_ids;
    VEC(struct thread_clock) clocks;
    enum hl_record_tag tag; /* of the reading in hand */
};

struct thinning *thinning_create(const struct survey *survey, const struct grid *grid)
{
    struct thinning *thinning = xcalloc(1, sizeof *thinning);
    *thinning = (struct thinning){.survey = survey, .grid = grid};
    return thinning;
}

void thinning_free(struct thinning *thinning)
{
    hash_free_all(thinning->leaders, free);
    id_map_free(&thinning->kept);
    id_map_free(&thinning->clock_ids);
    vec_free(&thinning->clocks);
    free(thinning);
}

static void enter(struct thinning *thinning, struct contest contest, uint64_t score)
{
    contest.tag = thinning->tag;
    struct leader *leader = NULL;
    HASH_FIND(hh, thinning->leaders, &contest, sizeof contest, leader);
    bool wins_ties = contest.merit != FIRST && contest.merit != FIRST_AT_HIGHEST_MARK;
    if (!leader) {
        leader = xcalloc(1, sizeof *leader);
        leader->contest = contest;
        HASH_ADD(hh, thinning->leaders, contest, sizeof contest, leader);
    } else if (score < leader->score || (score == leader->score && !wins_ties)) {
        return;
    }
    leader->score = score;
    leader->reading = thinning->weighed;
}

static void enter_for_run(struct thinning *thinning, enum merit merit, uint64_t subject,
                          uint64_t score)
{
    enter(thinning, (struct contest){.merit = merit, .subject = subject}, score);
}

/* Among equal scores, the slot's last is kept. */
static void enter_for_slot(struct thinning *thinning, uint64_t time_ns, uint64_t subject,
                           uint64_t score)
{
    enter(thinning,
          (struct contest){.subject = subject, .since_ns = grid_slot(thinning->grid, time_ns)},
          score);
}

/* The first after a pause says how much CPU time went by in it. */
static void weigh_sample(struct thinning *thinning, const struct sample_record *sample)
{
    enter_for_slot(thinning, sample->time_ns, id_pair(sample->flags, sample->serial), 0);
    enter(thinning,
          (struct contest){.merit = FIRST,
                           .subject = sample->serial,
                           .since_ns = grid_stretch(thinning->grid, sample->time_ns)},
          0);
    enter_for_run(thinning, HIGHEST, sample->serial, sample->rss_bytes);
    enter_for_run(thinning, FIRST_AT_HIGHEST_MARK, sample->serial, sample->peak.high_water_bytes);
}

static void weigh_memory(struct thinning *thinning, const struct memory_record *memory)
{
    uint64_t mark_bytes = memory->peak.high_water_bytes;
    enter_for_slot(thinning, memory->time_ns, memory->serial, 0);
    enter_for_run(thinning, HIGHEST, memory->serial, memory_record_rss_bytes(memory));
    enter_for_run(thinning, HIGHEST_MARK, memory->serial, mark_bytes);
    enter_for_run(thinning, HIGHEST_LESS_OWN, memory->serial,
                  mark_bytes - MIN(mark_bytes, memory->peak.own_bytes));
    if (memory->lists_all)
        id_map_intern(&thinning->kept, thinning->weighed, 1);
}

/* What was resident at the highest RSS is a figure of the whole run, so that divides its cell. */
static void weigh_resident(struct thinning *thinning, const struct resident_record *resident)
{
    const struct surveyed_image *image = survey_image_by_serial(thinning->survey, resident->serial);
    bool is_past_peak = image && resident->time_ns > image->process.memory.time_ns;
    enter(thinning,
          (struct contest){.subject = id_pair(is_past_peak, resident->serial),
                           .detail = id_pair(resident->context, resident->node),
                           .since_ns = grid_cell(thinning->grid, resident->time_ns)},
          0);
}

void thinning_weigh(struct thinning *thinning, const struct record *record)
{
    if (!(RECORD_BIT(record->tag) & READINGS))
        return;
    thinning->weighed++;
    thinning->tag = record->tag;
    switch (record->tag) {
    case HL_RECORD_THREAD_NAME:
        enter_for_run(thinning, LAST, record->thread_name.thread, 0);
        break;
    case HL_RECORD_SPAN:
        enter_for_slot(thinning, record->span.start_ns, 0, record->span.duration_ns);
        break;
    case HL_RECORD_LONG_WAIT:
        enter_for_slot(thinning, record->long_wait.start_ns,
                       hl_key_nature(record->long_wait.traits), record->long_wait.duration_ns);
        break;
    case HL_RECORD_METRIC:
        enter_for_slot(thinning, record->metric.time_ns, record->metric.name, 0);
        break;
    case HL_RECORD_ALLOCATOR:
        enter_for_slot(thinning, record->allocator.time_ns, 0, 0);
        break;
    case HL_RECORD_SAMPLE:
        weigh_sample(thinning, &record->sample);
        break;
    case HL_RECORD_MEMORY:
        weigh_memory(thinning, &record->memory);
        break;
    case HL_RECORD_RESIDENT:
        weigh_resident(thinning, &record->resident);
        break;
    case HL_RECORD_COMBINED_RSS:
        enter_for_run(thinning, HIGHEST, 0, record->combined_rss.bytes);
        break;
    default: /* SAMPLING: readers follow CPU clocks from the first, and go by the last */
        enter_for_run(thinning, FIRST, 0, 0);
        enter_for_run(thinning, LAST, 0, 0);
    }
}

/* A sample that stays takes over the thread time of those that were left out before it. */
static void pass_on_thread_time(struct thinning *thinning, struct sample_record *sample, bool stays)
{
    uint32_t id =
        id_map_intern(&thinning->clock_ids, sample->serial, (uint32_t)thinning->clocks.count + 1);
    vec_extend_to(&thinning->clocks, id);
    struct thread_clock *clock = &thinning->clocks.items[id - 1];
    uint64_t time_ns = MAX(clock->time_ns, sample->time_ns);
    uint64_t thread_ns = clock->unwritten_ns +
                         (sample->merged_thread_ns ?: (time_ns - clock->time_ns) * sample->threads);
    if (clock->has_skipped)
        sample->merged_thread_ns = thread_ns;
    *clock = (struct thread_clock){time_ns, stays ? 0 : thread_ns, !stays};
}

static bool next_reading_stays(struct thinning *thinning)
{
    if (!thinning->put++)
        hash_each (leader, thinning->leaders)
            id_map_intern(&thinning->kept, leader->reading, 1);
    return id_map_find(&thinning->kept, thinning->put);
}

void thinning_put(struct thinning *thinning, const struct record *record, byte_buffer *out)
{
    struct record copy = *record;
    bool stays = !(RECORD_BIT(record->tag) & READINGS) || next_reading_stays(thinning);
    if (record->tag == HL_RECORD_SAMPLE)
        pass_on_thread_time(thinning, &copy.sample, stays);
    if (stays)
        record_encode(out, &copy);
}
