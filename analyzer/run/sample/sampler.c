#include "run/sample/sampler.h"

#include "base/clock.h"
#include "base/proc.h"
#include "run/sample/blocked.h"
#include "run/sample/perf_rings.h"
#include "run/sample/timer_ring.h"
#include "trace/describe.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/prctl.h>

#define LONGEST_SLEEP_NS (20 * MILLISECOND_NS)
/* A round that is later than this does not stand for the time between. */
#define LONGEST_DELAY_NS (100 * MILLISECOND_NS)
#define WRITE_EVERY_NS SECOND_NS
#define RUN_PER_THREAD_NS (10 * MILLISECOND_NS) /* bounds the records that idle threads take */
#define LONGEST_RUN_NS (30 * SECOND_NS)

enum { REST_PER_WORK = 100 };

struct sampler {
    pthread_t thread;
    bool is_stopping;
    struct perf_rings *perf; /* one of these, unless the method was refused */
    struct hl_cpu_ring *timer;
    struct sampling_record facts;
    uint64_t max_bytes, write_at_ns;
    struct round round;
    uint64_t round_at_ns, last_round_ns, last_work_ns;
    struct sample_maker maker;
};

static void read_samples(struct sampler *sampler)
{
    tasks_take_arrivals(&sampler->maker.tasks);
    if (sampler->perf)
        perf_rings_read(sampler->perf, &sampler->maker);
    if (sampler->timer)
        timer_ring_read(sampler->timer, &sampler->maker);
}

/* The gaps vary at random, or they could keep step with the program's own timers. One costly round
 * does not widen them, since it has probably opened a file. */
static void take_round(struct sampler *sampler, uint64_t now_ns)
{
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct round *round = &sampler->round;
    round->number++;
    round->ns = MIN(now_ns, sampler->round_at_ns + LONGEST_DELAY_NS) - sampler->last_round_ns;
    tasks_remove_ended(&sampler->maker.tasks);
    size_t threads =
        sampler->facts.flags & HL_SAMPLING_BLOCKED ? blocked_sample_all(&sampler->maker, round) : 0;
    round->run_ns = MIN(MAX(threads * RUN_PER_THREAD_NS, WRITE_EVERY_NS), LONGEST_RUN_NS);
    uint64_t work_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    uint64_t gap_ns =
        MAX(sampler->facts.period_ns, MIN(work_ns, sampler->last_work_ns) * REST_PER_WORK);
    sampler->last_work_ns = work_ns;
    sampler->last_round_ns = now_ns;
    sampler->round_at_ns = now_ns + gap_ns / 2 + gap_ns * (uint64_t)(random() % 1024) / 1024;
}

/* False once no more may be written. */
static bool write_samples(struct sampler *sampler)
{
    struct tasks *tasks = &sampler->maker.tasks;
    sampler->facts.time_ns = clock_monotonic_ns();
    sampler->write_at_ns = sampler->facts.time_ns + WRITE_EVERY_NS;
    sample_log_put(tasks->files.log,
                   &(struct record){.tag = HL_RECORD_SAMPLING, .sampling = sampler->facts});
    uint64_t bytes = sample_log_flush(tasks->files.log);
    uint64_t stored_bytes =
        __atomic_add_fetch(&tasks->control->page->stored_bytes, bytes, __ATOMIC_SEQ_CST);
    return bytes && !(sampler->max_bytes && stored_bytes >= sampler->max_bytes);
}

static void wait_for_work(struct sampler *sampler)
{
    uint64_t now_ns = clock_monotonic_ns();
    struct timespec timeout = {
        0, (long)MIN(sampler->round_at_ns - MIN(sampler->round_at_ns, now_ns), LONGEST_SLEEP_NS)};
    if (sampler->perf)
        perf_rings_wait(sampler->perf, &timeout);
    else if (sampler->timer)
        timer_ring_wait(sampler->timer, &timeout);
    else
        nanosleep(&timeout, NULL);
}

static void *sample(void *context)
{
    struct sampler *sampler = context;
    for (bool is_last = false; !is_last;) {
        wait_for_work(sampler);
        is_last = __atomic_load_n(&sampler->is_stopping, __ATOMIC_SEQ_CST);
        read_samples(sampler);
        uint64_t now_ns = clock_monotonic_ns();
        if (is_last)
            tasks_remove_all(&sampler->maker.tasks);
        else if (now_ns >= sampler->round_at_ns)
            take_round(sampler, now_ns);
        if ((is_last || now_ns >= sampler->write_at_ns) && !write_samples(sampler))
            break;
    }
    perf_rings_close(sampler->perf);
    sampler->perf = NULL;
    return NULL;
}

static void open_method(struct sampler *sampler, pid_t process, bool is_running,
                        struct hl_control *page)
{
    struct sampling_record *facts = &sampler->facts;
    bool sees_kernel = true;
    if (facts->method == HL_CPU_BY_TIMER)
        sampler->timer = timer_ring_open(page, facts->period_ns);
    else
        sampler->perf = perf_rings_open(process, is_running, facts->period_ns, &sees_kernel);
    facts->refusal_errno = sampler->timer || sampler->perf ? 0 : (uint32_t)errno;
    char paranoid[16];
    proc_read(paranoid, sizeof paranoid, "/proc/sys/kernel/perf_event_paranoid");
    facts->paranoid = (uint32_t)MAX(strtol(paranoid, NULL, 10), 0);
    facts->flags = (sees_kernel ? HL_SAMPLING_KERNEL_STACKS : 0) |
                   (proc_is_ours() ? HL_SAMPLING_BLOCKED : 0) |
                   (prctl(PR_GET_SECCOMP) > 0 ? HL_SAMPLING_FILTERED : 0);
    sampler->round.counts_kernel = sampler->perf && !sees_kernel;
}

static void sampler_free(struct sampler *sampler)
{
    perf_rings_close(sampler->perf);
    timer_ring_close(sampler->timer, sampler->maker.tasks.control->page);
    sample_maker_free(&sampler->maker);
    sample_log_close(sampler->maker.tasks.files.log);
    free(sampler);
}

static void warn_of_refusal(const struct sampler *sampler, const struct recording_options *options)
{
    char *text = sampling_refusal_text(&sampler->facts);
    options->warn("%s", text);
    free(text);
}

bool sampler_is_wanted(const struct hl_setting_value *settings)
{
    return settings[HL_SETTING_CPU].number || settings[HL_SETTING_CPU_RATE].text ||
           settings[HL_SETTING_CPU_METHOD].text;
}

struct sampler *sampler_start(pid_t process, bool is_running, const struct control *control,
                              struct kept_files *kept, const struct recording_options *options)
{
    const struct hl_setting_value *settings = options->settings;
    struct sample_log *log = sampler_is_wanted(settings) ? sample_log_open(control->folder) : NULL;
    if (!log)
        return NULL;
    struct sampler *sampler = xcalloc(1, sizeof *sampler);
    struct sample_maker *maker = &sampler->maker;
    maker->tasks = (struct tasks){.control = control, .files = {.log = log, .kept = kept}};
    sampler->facts = (struct sampling_record){
        .method = (uint32_t)settings[HL_SETTING_CPU_METHOD].number,
        .period_ns = SECOND_NS / settings[HL_SETTING_CPU_RATE].number,
        .unsampled_node = sample_maker_lone_node(maker, HL_FRAME_UNSAMPLED)};
    open_method(sampler, process, is_running, control->page);
    if (sampler->facts.refusal_errno && options->warn)
        warn_of_refusal(sampler, options);
    if (is_running)
        blocked_pass_over_past(maker, tasks_process(&maker->tasks, (uint32_t)process));
    maker->is_native = settings[HL_SETTING_NATIVE].number;
    maker->starts_paused = settings[HL_SETTING_PAUSED].number || settings[HL_SETTING_DELAY].number;
    maker->wants_unrecorded = sampler->perf && !settings[HL_SETTING_NO_FOLLOW].number;
    sampler->facts.flags |= maker->wants_unrecorded ? HL_SAMPLING_UNRECORDED : 0;
    sampler->max_bytes = settings[HL_SETTING_MAX_SIZE].number;
    sampler->last_round_ns = clock_monotonic_ns();
    sampler->round_at_ns = sampler->last_round_ns + sampler->facts.period_ns / 2;
    if (write_samples(sampler) && pthread_create(&sampler->thread, NULL, sample, sampler) == 0)
        return sampler;
    sampler_free(sampler);
    return NULL;
}

void sampler_stop(struct sampler *sampler)
{
    if (!sampler)
        return;
    __atomic_store_n(&sampler->is_stopping, true, __ATOMIC_SEQ_CST);
    pthread_join(sampler->thread, NULL);
    sampler_free(sampler);
}
