#include "run/watcher.h"

#include "base/clock.h"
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
};

#define QUICK_LOOK_NS (10 * MILLISECOND_NS)
#define SLOW_LOOK_NS (100 * MILLISECOND_NS)
#define FIRST_CREDIT_NS (300 * MILLISECOND_NS)
#define WRITE_EVERY_NS (SECOND_NS / 2)
#define STALE_NS (4 * SECOND_NS) /* parts, and what is shared, may change while RSS does not */

struct watched {
    struct image_name name;
    struct account_history history;
    struct module_list modules;
    uint64_t rss_bytes; /* with the profiler's own, as are the next two */
    uint64_t split_bytes, highest_split_bytes, split_ns;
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
    uint32_t serials_listed;
    VEC(struct checker) checkers;
    record_list records;
    struct events_file *events;
    struct kept_files *kept;
    uint64_t keeping_ns; /* CPU time; a large copy must not put off the next look for long */
    uint64_t rested_ns;  /* when its work so far will have been paid for */
    uint64_t look_at_ns, look_every_ns, write_at_ns;
};

static void write_records(struct watcher *watcher)
{
    if (watcher->records.count)
        events_append(watcher->events, watcher->records.items, watcher->records.count,
                      &(struct error){""});
    watcher->records.count = 0;
}

static struct watched *find_or_add(struct watcher *watcher, struct image_name name)
{
    size_t place = watcher->images.count;
    while (place && watcher->images.items[place - 1].name.serial > name.serial)
        place--;
    if (place && watcher->images.items[place - 1].name.serial == name.serial)
        return &watcher->images.items[place - 1];
    vec_extend_to(&watcher->images, watcher->images.count + 1);
    struct watched *image = &watcher->images.items[place];
    memmove(image + 1, image, (watcher->images.count - 1 - place) * sizeof *image);
    *image = (struct watched){.name = name};
    return image;
}

static void list_new_images(struct watcher *watcher)
{
    const struct hl_control *page = watcher->control->page;
    image_names names = {0};
    if (__atomic_load_n(&page->images, __ATOMIC_ACQUIRE) != watcher->serials_listed &&
        folder_list_images(watcher->control->folder_fd, &names)) {
        watcher->serials_listed = page->lost_images;
        vec_each (name, &names) {
            watcher->serials_listed++;
            if (name->has_live)
                find_or_add(watcher, *name);
        }
    }
    vec_free(&names);
}

static void split_all(struct watcher *watcher)
{
    struct combined_account combined = {0};
    bool is_tree = watcher->images.count > 1, all_seen = true;
    vec_each (image, &watcher->images) {
        struct subject subject;
        enum hl_check_outcome outcome =
            subject_open(&subject, watcher->control->folder_fd, &image->name);
        if (outcome == HL_CHECK_DONE)
            account_take(&watcher->records, &subject, &image->history, is_tree ? &combined : NULL);
        all_seen &= outcome == HL_CHECK_DONE || outcome == HL_CHECK_ENDED;
        subject_close(&subject);
        image->split_bytes = image->rss_bytes;
        image->highest_split_bytes = MAX(image->highest_split_bytes, image->rss_bytes);
        image->split_ns = clock_monotonic_ns();
    }
    if (is_tree && all_seen)
        vec_push(&watcher->records,
                 (struct record){.tag = HL_RECORD_COMBINED_RSS,
                                 .combined_rss = {clock_monotonic_ns(), combined.bytes}});
    page_set_free(&combined.pages);
}

static bool differs(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b) > MAX(a, b) / 1000 * CHANGE_PER_MILLE;
}

static bool is_due(const struct watcher *watcher, const struct watched *image, uint64_t now_ns)
{
    uint64_t age_ns = now_ns - image->split_ns;
    return image->rss_bytes / (100 + NEW_HIGH_PCT) > image->highest_split_bytes / 100 ||
           (age_ns >= watcher->interval_ns &&
            (differs(image->rss_bytes, image->split_bytes) || age_ns >= STALE_NS));
}

static void keep_modules(struct watcher *watcher, struct watched *image)
{
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct subject subject;
    subject_open(&subject, watcher->control->folder_fd, &image->name);
    module_list_follow(&image->modules, &subject, watcher->kept);
    subject_close(&subject);
    watcher->keeping_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
}

/* The kernel's own count of RSS costs nothing to read, so that says when a split is wanted. */
static void look(struct watcher *watcher, uint64_t now_ns)
{
    bool any_due = false, any_rising = false;
    size_t kept = 0;
    list_new_images(watcher);
    vec_each (image, &watcher->images) {
        struct hl_live_header header;
        struct sample_record sample;
        enum image_state state = image_state_of(watcher->control->folder_fd, image->name.pid,
                                                image->name.serial, &header);
        if (state == IMAGE_ENDED) {
            account_history_free(&image->history);
            continue;
        }
        if (state == IMAGE_ALIVE && module_list_wants_a_look(&image->modules, &header))
            keep_modules(watcher, image);
        if (state == IMAGE_ALIVE && process_sample(&image->name, &header, &sample)) {
            uint64_t rss_bytes = sample.rss_bytes + sample.peak.own_bytes;
            any_rising |= rss_bytes > image->rss_bytes;
            image->rss_bytes = rss_bytes;
            any_due |= is_due(watcher, image, now_ns);
        }
        watcher->images.items[kept++] = *image;
    }
    watcher->images.count = kept;
    if (any_due)
        split_all(watcher);
    watcher->look_every_ns =
        any_rising ? QUICK_LOOK_NS : MIN(2 * watcher->look_every_ns, SLOW_LOOK_NS);
}

static void look_if_due(struct watcher *watcher)
{
    uint64_t now_ns = clock_monotonic_ns(), cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (now_ns < watcher->look_at_ns)
        return;
    watcher->keeping_ns = 0;
    look(watcher, now_ns);
    if (now_ns >= watcher->write_at_ns) {
        write_records(watcher);
        watcher->write_at_ns = now_ns + WRITE_EVERY_NS;
    }
    watcher->rested_ns =
        MAX(watcher->rested_ns, now_ns - FIRST_CREDIT_NS) +
        (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns - watcher->keeping_ns) * REST_PER_WORK;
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
    struct watched *image = find_or_add(watcher, name);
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
    write_records(watcher);
    reap_checkers(watcher, 0);
    list_new_images(watcher);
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
