#include "run/watcher.h"

#include "base/clock.h"
#include "run/arrivals.h"
#include "run/inspect/account.h"
#include "run/inspect/module_list.h"
#include "run/process_sample.h"
#include "trace/events.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REST_PER_WORK = 100,
    NEW_HIGH_PCT = 2, /* such a rise is split at once, so that the parts are of the peak */
    CHANGE_PER_MILLE = 5,
    CROWD_IMAGES = 256,
};

#define QUICK_LOOK_NS (10 * MILLISECOND_NS)
#define SLOW_LOOK_NS (100 * MILLISECOND_NS)
#define FIRST_CREDIT_NS (300 * MILLISECOND_NS)
#define CROWD_LOOK_NS (5 * MILLISECOND_NS) /* of CPU time, as is the next */
#define LEAST_SPLIT_NS (MILLISECOND_NS / 4)
#define WRITE_EVERY_NS (SECOND_NS / 2)
#define STALE_NS (4 * SECOND_NS) /* parts, and what is shared, may change while RSS does not */

struct watched {
    struct image_name name;
    struct account_history history;
    struct module_list modules;
    uint64_t rss_bytes; /* with the profiler's own, as are the next two */
    uint64_t split_bytes, highest_split_bytes, split_ns;
    bool has_ended;
};

struct crowd {
    uint32_t next_serial;   /* to look at */
    bool has_changed;       /* since all were split */
    uint64_t since_ns;      /* when they were, or there was no crowd */
    uint64_t split_cost_ns; /* of that */
    size_t most;            /* images at once */
};

struct checker {
    pid_t pid;
    struct image_name image;
};

struct watcher {
    const struct control *control;
    pthread_t thread;
    bool is_stopping;
    uint64_t interval_ns;
    VEC(struct watched) images; /* by rising serial */
    struct arrivals arrivals;
    struct crowd crowd;
    size_t most_combined; /* images in one reading */
    VEC(struct checker) checkers;
    record_list records;
    struct events_file *events;
    struct kept_files *kept;
    uint64_t uncharged_ns; /* CPU time that was saved up for, or spent on a large copy */
    uint64_t rested_ns;    /* when its work so far will have been paid for */
    uint64_t look_at_ns, look_every_ns, write_at_ns;
};

static void write_records(struct watcher *watcher)
{
    if (watcher->records.count)
        events_append(watcher->events, watcher->records.items, watcher->records.count,
                      &(struct error){""});
    watcher->records.count = 0;
}

static void take_arrival(void *context, struct image_name name)
{
    struct watcher *watcher = context;
    arrivals_find_or_add(&watcher->images, name);
}

static uint64_t own_cpu_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* False if it runs and cannot be seen. `combined` may be null. */
static bool split(struct watcher *watcher, struct watched *image, struct combined_account *combined)
{
    struct subject subject;
    enum hl_check_outcome outcome =
        subject_open(&subject, watcher->control->folder_fd, &image->name);
    if (outcome == HL_CHECK_DONE)
        account_take(&watcher->records, &subject, &image->history, combined);
    subject_close(&subject);
    image->split_bytes = image->rss_bytes;
    image->highest_split_bytes = MAX(image->highest_split_bytes, image->rss_bytes);
    image->split_ns = clock_monotonic_ns();
    return outcome == HL_CHECK_DONE || outcome == HL_CHECK_ENDED;
}

static void put_combined(struct watcher *watcher, uint64_t bytes)
{
    vec_push(&watcher->records, (struct record){.tag = HL_RECORD_COMBINED_RSS,
                                                .combined_rss = {clock_monotonic_ns(), bytes}});
}

static void split_all(struct watcher *watcher)
{
    struct combined_account combined = {0};
    bool is_tree = watcher->images.count > 1, all_seen = true;
    vec_each (image, &watcher->images)
        all_seen &= split(watcher, image, is_tree ? &combined : NULL);
    if (is_tree && all_seen) {
        put_combined(watcher, combined.bytes);
        watcher->most_combined = MAX(watcher->most_combined, watcher->images.count);
    }
    page_set_free(&combined.pages);
}

static bool differs(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b) > MAX(a, b) / 1000 * CHANGE_PER_MILLE;
}

static bool has_changed(const struct watcher *watcher, const struct watched *image, uint64_t now_ns)
{
    return image->rss_bytes / (100 + NEW_HIGH_PCT) > image->highest_split_bytes / 100 ||
           (now_ns >= image->split_ns + watcher->interval_ns &&
            differs(image->rss_bytes, image->split_bytes));
}

static void keep_modules(struct watcher *watcher, struct watched *image)
{
    uint64_t cpu_ns = own_cpu_ns();
    struct subject subject;
    subject_open(&subject, watcher->control->folder_fd, &image->name);
    module_list_follow(&image->modules, &subject, watcher->kept);
    subject_close(&subject);
    watcher->uncharged_ns += own_cpu_ns() - cpu_ns;
}

/* The kernel's own count of RSS costs little to read, so that says when a split is wanted. False
 * if it was not read. */
static bool look_at(struct watcher *watcher, struct watched *image)
{
    struct hl_live_header header;
    struct sample_record sample;
    enum image_state state =
        image_state_of(watcher->control->folder_fd, image->name.pid, image->name.serial, &header);
    image->has_ended = state == IMAGE_ENDED;
    if (state == IMAGE_ALIVE && module_list_wants_a_look(&image->modules, &header))
        keep_modules(watcher, image);
    if (state != IMAGE_ALIVE || !process_sample(&image->name, &header, &sample))
        return false;
    uint64_t rss_bytes = sample.rss_bytes + sample.peak.own_bytes;
    if (rss_bytes > image->rss_bytes)
        watcher->look_every_ns = QUICK_LOOK_NS;
    image->rss_bytes = rss_bytes;
    return true;
}

static void drop_ended(struct watcher *watcher)
{
    size_t kept = 0;
    vec_each (image, &watcher->images) {
        if (image->has_ended)
            account_history_free(&image->history);
        else
            watcher->images.items[kept++] = *image;
    }
    watcher->images.count = kept;
}

static void look_at_all(struct watcher *watcher, uint64_t now_ns)
{
    bool any_due = false;
    vec_each (image, &watcher->images)
        any_due |= look_at(watcher, image) &&
                   (has_changed(watcher, image, now_ns) || now_ns >= image->split_ns + STALE_NS);
    drop_ended(watcher);
    if (any_due)
        split_all(watcher);
    watcher->crowd.since_ns = now_ns;
}

/* A crowd is looked at a few at a time. What they have together can be told only by splitting all
 * at once, so that is saved up for. */
static void look_at_crowd(struct watcher *watcher, uint64_t now_ns)
{
    struct crowd *crowd = &watcher->crowd;
    size_t count = watcher->images.count;
    size_t place = arrivals_place(watcher->images.items, count, sizeof *watcher->images.items,
                                  crowd->next_serial);
    uint64_t end_ns = own_cpu_ns() + CROWD_LOOK_NS;
    for (size_t left = count; left && own_cpu_ns() < end_ns; left--) {
        struct watched *image = &watcher->images.items[place++ % count];
        if (look_at(watcher, image) && has_changed(watcher, image, now_ns)) {
            split(watcher, image, NULL);
            crowd->has_changed = true;
        }
        crowd->next_serial = image->name.serial + 1;
    }
    drop_ended(watcher);
    if (watcher->images.count > CROWD_IMAGES)
        crowd->most = MAX(crowd->most, watcher->images.count);
    uint64_t cost_ns = MAX(count * LEAST_SPLIT_NS, crowd->split_cost_ns);
    if (!crowd->has_changed || now_ns < crowd->since_ns + cost_ns * REST_PER_WORK)
        return;
    uint64_t start_ns = own_cpu_ns();
    split_all(watcher);
    crowd->split_cost_ns = own_cpu_ns() - start_ns;
    watcher->uncharged_ns += crowd->split_cost_ns;
    crowd->since_ns = now_ns;
    crowd->has_changed = false;
}

static void look(struct watcher *watcher, uint64_t now_ns)
{
    watcher->look_every_ns = MIN(2 * watcher->look_every_ns, SLOW_LOOK_NS);
    arrivals_take(&watcher->arrivals, watcher->control, take_arrival, watcher);
    if (watcher->images.count > CROWD_IMAGES)
        look_at_crowd(watcher, now_ns);
    else
        look_at_all(watcher, now_ns);
}

static void look_if_due(struct watcher *watcher)
{
    uint64_t now_ns = clock_monotonic_ns(), cpu_ns = own_cpu_ns();
    if (now_ns < watcher->look_at_ns)
        return;
    watcher->uncharged_ns = 0;
    look(watcher, now_ns);
    if (now_ns >= watcher->write_at_ns) {
        write_records(watcher);
        watcher->write_at_ns = now_ns + WRITE_EVERY_NS;
    }
    watcher->rested_ns = MAX(watcher->rested_ns, now_ns - FIRST_CREDIT_NS) +
                         (own_cpu_ns() - cpu_ns - watcher->uncharged_ns) * REST_PER_WORK;
    watcher->look_at_ns = MAX(now_ns + watcher->look_every_ns, watcher->rested_ns);
}

/* A process of its own, since `record` cannot both trace its child and wait for it. */
static bool start_checker(struct watcher *watcher, struct image_name image)
{
    struct checker checker = {.image = image};
    struct file_name name = image_file_name(image.pid, image.serial, "");
    char *arguments[] = {
        "heaplock", "ctl", "leak-check", "--exiting", name.text, "--", watcher->control->folder,
        NULL};
    if (posix_spawn(&checker.pid, "/proc/self/exe", NULL, NULL, arguments, (char *[]){NULL}) != 0)
        return false;
    vec_push(&watcher->checkers, checker);
    return true;
}

static void serve(struct watcher *watcher, struct image_name name)
{
    struct watched *image = arrivals_find_or_add(&watcher->images, name);
    struct subject subject;
    enum hl_check_outcome outcome =
        subject_open(&subject, watcher->control->folder_fd, &image->name);
    if (subject_answer(&subject, HL_REQUEST_ASKED, HL_REQUEST_TAKEN)) {
        subject.is_still = true;
        const struct hl_layout *layout = &subject.header->layout;
        module_list_follow(&image->modules, &subject, watcher->kept);
        if (outcome == HL_CHECK_DONE && layout->exiting_tid)
            account_take(&watcher->records, &subject, &image->history, NULL);
        if (!layout->exiting_tid || !(layout->flags & HL_LAYOUT_CHECKS_AT_EXIT) ||
            !start_checker(watcher, name))
            subject_answer(&subject, HL_REQUEST_TAKEN, HL_REQUEST_DONE);
    }
    subject_close(&subject);
}

static void serve_requests(struct watcher *watcher)
{
    uint64_t *slots = watcher->control->page->request_slots;
    for (size_t i = 0; i < HL_REQUEST_SLOTS; i++) {
        uint64_t request = slots[i] ? __atomic_exchange_n(&slots[i], 0, __ATOMIC_SEQ_CST) : 0;
        if (request)
            serve(watcher, (struct image_name){.pid = (uint32_t)(request >> 32),
                                               .serial = (uint32_t)request});
    }
}

/* One that died has left its process waiting. */
static void reap_checkers(struct watcher *watcher, int options)
{
    size_t kept = 0;
    vec_each (checker, &watcher->checkers) {
        struct subject subject;
        int status = 0;
        if (waitpid(checker->pid, &status, options) == 0) {
            watcher->checkers.items[kept++] = *checker;
        } else if (status) {
            subject_open(&subject, watcher->control->folder_fd, &checker->image);
            subject_answer(&subject, HL_REQUEST_TAKEN, HL_REQUEST_DONE);
            subject_close(&subject);
        }
    }
    watcher->checkers.count = kept;
}

static void *watch(void *context)
{
    struct watcher *watcher = context;
    uint32_t *wakeups = &watcher->control->page->wakeups;
    for (;;) {
        uint32_t seen = __atomic_load_n(wakeups, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(&watcher->is_stopping, __ATOMIC_SEQ_CST))
            return NULL;
        serve_requests(watcher);
        reap_checkers(watcher, WNOHANG);
        look_if_due(watcher);
        uint64_t now_ns = clock_monotonic_ns();
        uint64_t sleep_ns =
            MIN(watcher->look_at_ns - MIN(watcher->look_at_ns, now_ns), SLOW_LOOK_NS);
        syscall(SYS_futex, wakeups, FUTEX_WAIT, seen, &(struct timespec){0, (long)sleep_ns}, NULL,
                0);
    }
}

struct watcher *watcher_start(const struct control *control, uint64_t interval_ns,
                              struct kept_files *kept)
{
    struct watcher *watcher = xcalloc(1, sizeof *watcher);
    *watcher = (struct watcher){.control = control,
                                .kept = kept,
                                .interval_ns = MAX(interval_ns, SLOW_LOOK_NS),
                                .events = events_open(control->folder, &(struct error){""}),
                                .crowd.since_ns = clock_monotonic_ns(),
                                .look_at_ns = clock_monotonic_ns() + QUICK_LOOK_NS,
                                .look_every_ns = QUICK_LOOK_NS};
    if (watcher->events && pthread_create(&watcher->thread, NULL, watch, watcher) == 0)
        return watcher;
    __atomic_store_n(&control->page->watched, 0, __ATOMIC_SEQ_CST);
    events_close(watcher->events);
    free(watcher);
    return NULL;
}

void watcher_stop(struct watcher *watcher)
{
    if (!watcher)
        return;
    struct hl_control *page = watcher->control->page;
    __atomic_store_n(&page->watched, 0, __ATOMIC_SEQ_CST);
    __atomic_store_n(&watcher->is_stopping, true, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&page->wakeups, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &page->wakeups, FUTEX_WAKE, 1, NULL, NULL, 0);
    pthread_join(watcher->thread, NULL);
    if (watcher->crowd.most > 2 * watcher->most_combined)
        put_combined(watcher, 0);
    write_records(watcher);
    reap_checkers(watcher, 0);
    arrivals_take(&watcher->arrivals, watcher->control, take_arrival, watcher);
    vec_each (image, &watcher->images) {
        struct hl_live_header header;
        if (image_state_of(watcher->control->folder_fd, image->name.pid, image->name.serial,
                           &header) == IMAGE_ALIVE &&
            module_list_wants_a_look(&image->modules, &header))
            keep_modules(watcher, image);
        account_history_free(&image->history);
    }
    vec_free(&watcher->images);
    vec_free(&watcher->checkers);
    vec_free(&watcher->records);
    events_close(watcher->events);
    free(watcher);
}
