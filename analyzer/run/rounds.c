#include "run/rounds.h"

#include "base/clock.h"
#include "run/process_sample.h"

#include <sys/param.h>

/* Visited in turn whatever they do, since the kernel may take pages from one that sleeps. */
#define TURNS_PER_ROUND 4
#define FEW_IMAGES 16                   /* these all have a turn in every round */
#define WORTH_A_VISIT_NS MILLISECOND_NS /* of its own CPU time: some twenty times the cost */
#define CLOCK_SPACING_NS (MILLISECOND_NS / 4)
#define LONGEST_GAP_NS (2 * SECOND_NS) /* the timeline trusts a sample a little longer */

static void repeat_sample(struct round_image *image, record_list *samples)
{
    image->last.time_ns = image->unchanged_ns;
    vec_push(samples, (struct record){.tag = HL_RECORD_SAMPLE, .sample = image->last});
}

/* A failure to seal loses nothing: an unsealed image reads the same. */
static void visit(const struct rounds *rounds, struct round_image *image, record_list *samples)
{
    struct image_name *name = &image->name;
    struct hl_live_header header;
    struct sample_record sample;
    enum image_state state =
        image_state_of(rounds->control->folder_fd, name->pid, name->serial, &header);
    image->has_clock = state == IMAGE_ALIVE && process_sample(name, &header, &sample);
    if (image->has_clock) {
        image->last = sample;
        vec_push(samples, (struct record){.tag = HL_RECORD_SAMPLE, .sample = sample});
    }
    image->has_ended = state == IMAGE_ENDED;
    if (image->has_ended && rounds->sealer)
        seal_image(rounds->sealer, name->pid, name->serial, &(struct error){""});
}

/* Among very many, even the clocks of the quiet ones are read only every few rounds. */
static uint64_t quiet_wait_ns(const struct rounds *rounds)
{
    return MIN(rounds->images.count * CLOCK_SPACING_NS, LONGEST_GAP_NS / 4);
}

static void check(const struct rounds *rounds, struct round_image *image, bool has_turn,
                  uint64_t now_ns, record_list *samples)
{
    uint64_t wait_ns = quiet_wait_ns(rounds);
    /* A process that is gone reads as 0, and so as a large change. */
    uint64_t used_ns =
        image->has_clock ? clock_read_ns(image->name.cpu_clock) - image->last.cpu_ns : UINT64_MAX;
    bool is_due = now_ns + wait_ns + rounds->period_ns > image->last.time_ns + LONGEST_GAP_NS;
    if (has_turn || used_ns >= WORTH_A_VISIT_NS || (used_ns && is_due)) {
        /* Or the CPU time that it has used since would be spread over its sleep. */
        if (used_ns && image->unchanged_ns > image->last.time_ns)
            repeat_sample(image, samples);
        visit(rounds, image, samples);
    } else if (!used_ns) {
        image->unchanged_ns = now_ns;
        if (is_due)
            repeat_sample(image, samples);
    }
    image->check_at_ns = now_ns + (!image->has_clock            ? LONGEST_GAP_NS / 2
                                   : used_ns < WORTH_A_VISIT_NS ? wait_ns
                                                                : 0);
}

static void take_arrival(void *context, struct image_name name)
{
    struct rounds *rounds = context;
    arrivals_find_or_add(&rounds->images, name);
}

static void end_round(struct rounds *rounds)
{
    size_t kept = 0;
    vec_each (image, &rounds->images)
        if (!image->has_ended)
            rounds->images.items[kept++] = *image;
    rounds->images.count = kept;
    rounds->first_turn = kept ? (rounds->first_turn + TURNS_PER_ROUND) % kept : 0;
    rounds->next = 0;
}

bool rounds_advance(struct rounds *rounds, record_list *samples, uint64_t deadline_ns)
{
    if (!rounds->next)
        arrivals_take(&rounds->arrivals, rounds->control, take_arrival, rounds);
    uint64_t now_ns = clock_monotonic_ns();
    for (size_t count = rounds->images.count; rounds->next < count;) {
        bool has_turn = count <= FEW_IMAGES ||
                        (rounds->next + count - rounds->first_turn) % count < TURNS_PER_ROUND;
        struct round_image *image = &rounds->images.items[rounds->next++];
        if (!has_turn && now_ns < image->check_at_ns)
            continue;
        check(rounds, image, has_turn, now_ns, samples);
        now_ns = clock_monotonic_ns();
        if (now_ns >= deadline_ns && rounds->next < count)
            return false;
    }
    end_round(rounds);
    return true;
}

void rounds_visit_all(struct rounds *rounds, record_list *samples)
{
    arrivals_take(&rounds->arrivals, rounds->control, take_arrival, rounds);
    vec_each (image, &rounds->images)
        check(rounds, image, true, clock_monotonic_ns(), samples);
    end_round(rounds);
}

void rounds_free(struct rounds *rounds)
{
    vec_free(&rounds->images);
}
