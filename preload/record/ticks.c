#include "record/ticks.h"

#include "record/api_names.h"
#include "record/peak.h"
#include "record/timeline.h"
#include "stream/capture.h"
#include "sys/clock.h"
#include "sys/generation.h"
#include "sys/options.h"
#include "sys/text.h"

#include <string.h>

PER_IMAGE struct tick tick;
static PER_IMAGE uint64_t tick_start_ns;
static PER_IMAGE bool is_changing;

/* A forked child carries on from these. */
static struct {
    bool recording;
    uint64_t start_at_ns, stop_at_ns; /* 0 if none is planned */
    uint32_t switches_seen, marks_seen;
    char phase[NAME_BYTES];
    uint64_t marked_ns;
} inherited;

static void start_tick(uint64_t now_ns, uint32_t index)
{
    uint64_t peak_bytes = 0, peak_epoch_number = 0;
    timeline_end_tick(now_ns - tick_start_ns);
    stream_close_stale_stage(now_ns);
    /* Other threads move on from here, or their events would fall between two ticks. */
    STORE(is_changing, true);
    generation_announce_change();
    peak_restart(index, &peak_bytes, &peak_epoch_number);
    if (!stream_put(HL_RECORD_TICK,
                    FIELDS(index, now_ns, clock_read_ns(CLOCK_PROCESS_CPUTIME_ID), tick.threads,
                           peak_bytes, peak_epoch_number, !control_is_supervised(control_word())),
                    NULL))
        return;
    peak_show();
    live_header->cycles_ratio = clock_cycles_ratio;
    STORE(live_header->cycles_origin_ns, clock_now_ns() - clock_cycles_to_ns(clock_cycles()));
    tick_start_ns = now_ns;
    tick.end_ns = now_ns + options.interval_ns;
    uint64_t planned_ns = inherited.start_at_ns ? inherited.start_at_ns : inherited.stop_at_ns;
    if (planned_ns > now_ns)
        tick.end_ns = min_u64(tick.end_ns, planned_ns);
    STORE(live_header->due_tick_ns, 0); /* first, since the tick after may soon be due */
    STORE(tick.index, index);
    live_header->tick = index;
    STORE(is_changing, false);
    generation_announce_change();
}

static void set_recording(bool recording, uint64_t time_ns)
{
    if (recording && !inherited.recording && options.duration_ns)
        inherited.stop_at_ns = time_ns + options.duration_ns;
    if (recording)
        inherited.start_at_ns = 0;
    else
        inherited.stop_at_ns = 0;
    inherited.recording = recording;
}

static void write_switch(uint64_t time_ns)
{
    if (tick.recording != inherited.recording)
        stream_put(HL_RECORD_SWITCH, FIELDS(time_ns, inherited.recording), NULL);
    tick.recording = inherited.recording;
    live_header->recording = inherited.recording;
}

static void write_mark(void)
{
    uint32_t name = api_names_intern(inherited.phase);
    if (name)
        stream_put(HL_RECORD_MARK, FIELDS(inherited.marked_ns, name), NULL);
    tick.phase = name;
    tick.phase_has_tripwire =
        options.tripwire_phase[0] && strcmp(options.tripwire_phase, inherited.phase) == 0;
}

/* Returns when the last change was due. */
static uint64_t follow_switches(uint64_t now_ns)
{
    uint64_t due_ns = now_ns;
    if (inherited.start_at_ns && inherited.start_at_ns <= now_ns)
        set_recording(true, due_ns = inherited.start_at_ns);
    uint32_t switches = LOAD(control->switches);
    if (switches != inherited.switches_seen)
        set_recording(control->recording, due_ns = control->switched_ns);
    inherited.switches_seen = switches;
    if (inherited.stop_at_ns && inherited.stop_at_ns <= now_ns)
        set_recording(false, due_ns = inherited.stop_at_ns);
    return min_u64(due_ns, now_ns);
}

static bool follow_marks(void)
{
    uint32_t marks = LOAD(control->marks);
    if (marks == inherited.marks_seen || marks % 2)
        return false;
    char phase[NAME_BYTES];
    memcpy(phase, control->phase, sizeof phase);
    uint64_t marked_ns = control->marked_ns;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (marks != LOAD(control->marks))
        return false; /* its writer has yet to raise the generation */
    memcpy(inherited.phase, phase, sizeof phase - 1);
    inherited.marked_ns = marked_ns;
    inherited.marks_seen = marks;
    return true;
}

static void note_control_word(uint64_t word)
{
    STORE(tick.control_word, word);
    STORE(live_header->generation_seen, (uint32_t)word);
}

void ticks_start(uint64_t now_ns, bool forked)
{
    uint64_t word = control_word();
    if (!forked) {
        memset(&inherited, 0, sizeof inherited);
        uint64_t origin_ns = control->run_origin_ns ? control->run_origin_ns : control->origin_ns;
        if (options.delay_ns)
            inherited.start_at_ns = origin_ns + options.delay_ns;
        else if (!options.paused)
            set_recording(true, origin_ns);
    }
    follow_switches(now_ns);
    follow_marks();
    tick.recording = true;
    write_switch(now_ns);
    tick_start_ns = now_ns;
    start_tick(now_ns, 0);
    if (inherited.phase[0])
        write_mark();
    live_header->trims_done = control->trims;
    note_control_word(word);
}

bool ticks_are_current(uint64_t word)
{
    return !LOAD(is_changing) && word == LOAD(tick.control_word) &&
           (control_is_supervised(word) || clock_coarse_ns() < tick.end_ns);
}

bool ticks_make_due(void)
{
    uint64_t now_ns = clock_now_ns(), due_ns = LOAD(live_header->due_tick_ns);
    uint64_t planned_ns = LOAD(inherited.start_at_ns) ?: LOAD(inherited.stop_at_ns);
    if (LOAD(control->switches) != LOAD(inherited.switches_seen) ||
        LOAD(control->marks) != LOAD(inherited.marks_seen) || (planned_ns && planned_ns <= now_ns))
        return false;
    if (!due_ns)
        COMPARE_AND_SET(live_header->due_tick_ns, 0, now_ns);
    return true;
}

void ticks_start_due(void)
{
    uint64_t due_ns = LOAD(live_header->due_tick_ns);
    if (due_ns)
        start_tick(max_u64(due_ns, tick_start_ns), tick.index + 1);
}

void ticks_catch_up(void)
{
    ticks_start_due();
    uint64_t word = control_word();
    if (ticks_are_current(word))
        return;
    uint64_t now_ns = clock_now_ns();
    write_switch(max_u64(follow_switches(now_ns), tick_start_ns));
    if (follow_marks())
        write_mark();
    start_tick(now_ns, tick.index + 1);
    note_control_word(word);
}

void ticks_mark(const char *phase)
{
    ticks_start_due();
    struct text name = TEXT_IN(inherited.phase);
    text_add(&name, phase ? phase : "");
    inherited.marked_ns = clock_now_ns();
    write_mark();
    start_tick(inherited.marked_ns, tick.index + 1);
}

void ticks_switch(bool recording)
{
    if (recording == inherited.recording)
        return;
    ticks_start_due();
    uint64_t now_ns = clock_now_ns();
    set_recording(recording, now_ns);
    write_switch(now_ns);
    start_tick(now_ns, tick.index + 1);
}
