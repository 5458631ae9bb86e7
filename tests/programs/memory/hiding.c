/* hiding [coroutine|fork|thread]: each kept_* function allocates what stays reachable in its own
 * way, and each lost_* function's comment says what it loses. It prints "done" and exits with 3,
 * from a coroutine, a child or a second thread if told to. */
#include "../hazards/common.h"
#include <malloc.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <ucontext.h>

struct node {
    struct node *next;
    void *payload;
};

static void *volatile globals[8];
static __thread void *volatile in_thread_storage;
static volatile struct __attribute__((packed)) {
    char tag;
    void *block;
} packed;
static sem_t settled;

#define KEPT(name, bytes)                                                                          \
    SITE void *name(void)                                                                          \
    {                                                                                              \
        return keep(calloc(1, bytes));                                                             \
    }
KEPT(kept_in_global, 100)
KEPT(kept_by_its_middle, 300000)
KEPT(kept_by_its_end, 24)
KEPT(kept_empty, 0)
KEPT(kept_in_block, 100)
KEPT(kept_in_slack, 100)
KEPT(kept_tagged, 100)
KEPT(kept_unaligned, 100)
KEPT(kept_in_thread_storage, 100)
KEPT(kept_as_specific, 100)
KEPT(kept_in_mapping, 100)
KEPT(kept_in_shared_mapping, 100)
KEPT(kept_in_closed_mapping, 100)
KEPT(kept_in_epoll, 100)
KEPT(kept_on_stack, 100)
KEPT(kept_in_register, 100)
KEPT(kept_as_result, 100)
KEPT(kept_in_inherited_block, 100)

/* 10 blocks of 48 bytes. */
SITE void lost_plainly(void)
{
    REPEAT (10)
        keep(calloc(1, 48));
}

/* 1 block of 4,008 bytes, whose end overlaps the header of the free chunk after it. */
SITE void lost_before_free_chunk(void)
{
    keep(calloc(1, 4008));
    void *volatile after = malloc(100000);
    globals[7] = calloc(1, 100000);
    free(after);
}

/* 5 blocks of 1,000 bytes, none of them directly. */
SITE void *lost_payload(void)
{
    return keep(calloc(1, 1000));
}

/* 5 blocks of 16 bytes, one of them directly. */
SITE void lost_list(void)
{
    struct node *volatile head = NULL;
    REPEAT (5) {
        struct node *node = calloc(1, sizeof *node);
        *node = (struct node){head, lost_payload()};
        head = node;
    }
    head = NULL;
}

/* 2 blocks of 16 bytes, one of them directly. */
SITE void lost_cycle(void)
{
    struct node *first = keep(calloc(1, sizeof *first)), *second = keep(calloc(1, sizeof *second));
    first->next = second;
    second->next = first;
    BARRIER();
}

/* 1 block of 700 bytes, which a freed block still points to. */
SITE void lost_with_its_holder(void)
{
    void *volatile *holder = calloc(32, sizeof *holder);
    holder[20] = calloc(1, 700);
    free((void *)holder);
}

/* 1 block of 900 bytes, which an ended thread's stack still points to. */
SITE void *lost_by_thread(void *unused)
{
    void *volatile frame[2000];
    frame[0] = calloc(1, 900);
    keep((void *)frame);
    return unused;
}

static NOINLINE void wipe_dead_frames(void)
{
    char frame[8192];
    keep(memset(frame, 0, sizeof frame));
}

static void *hold_in_place(void *unused)
{
    void *volatile on_stack = kept_on_stack();
    in_thread_storage = kept_in_thread_storage();
    sem_post(&settled);
    while (on_stack)
        pause();
    return unused;
}

static void *hold_in_register(void *unused)
{
    void *block = kept_in_register();
    wipe_dead_frames();
    sem_post(&settled);
    while (keep(block))
        continue;
    return unused;
}

static void *give_result(void *unused)
{
    (void)unused;
    return kept_as_result();
}

static void *volatile *map_page(int flags)
{
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
}

static NOINLINE void hide(void)
{
    void **holder = globals[0] = kept_in_global();
    holder[3] = kept_in_block();
    globals[1] = (char *)kept_by_its_middle() + 200000;
    globals[2] = (char *)kept_by_its_end() + 16;
    globals[3] = kept_empty();
    globals[4] = (void *)((uintptr_t)kept_tagged() | (uintptr_t)0xfff9 << 48 | 1);
    holder = globals[5] = keep(calloc(1, 9));
    holder[malloc_usable_size(holder) / sizeof *holder - 1] = kept_in_slack();
    packed.block = kept_unaligned();
    in_thread_storage = kept_in_thread_storage();
    pthread_key_t key;
    CHECK(pthread_key_create(&key, NULL) == 0 && pthread_setspecific(key, kept_as_specific()) == 0);
    *map_page(MAP_PRIVATE) = kept_in_mapping();
    *map_page(MAP_SHARED) = kept_in_shared_mapping();
    void *volatile *closed = map_page(MAP_PRIVATE);
    *closed = kept_in_closed_mapping();
    CHECK(mprotect((void *)closed, 4096, PROT_NONE) == 0);
    int ends[2];
    struct epoll_event event = {EPOLLIN, {.ptr = kept_in_epoll()}};
    CHECK(pipe(ends) == 0 && epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) == 0);
    start_thread(give_result, NULL);
    start_thread(hold_in_place, NULL);
    start_thread(hold_in_register, NULL);
    REPEAT (2)
        sem_wait(&settled);
}

static void finish(void)
{
    puts("done");
    exit(3);
}

static void *finish_as_thread(void *unused)
{
    finish();
    return unused;
}

/* Its frame is below the coroutine's stack. */
static NOINLINE void switch_to(ucontext_t *context)
{
    void *volatile on_stack = kept_on_stack();
    ucontext_t own;
    swapcontext(&own, context);
    keep(on_stack);
}

static NOINLINE void finish_in_child(void)
{
    void **inherited = globals[6] = calloc(4, sizeof *inherited);
    pid_t child = fork();
    if (child == 0) {
        inherited[2] = kept_in_inherited_block();
        lost_plainly();
        wipe_dead_frames();
        _exit(0);
    }
    CHECK(reap(child) == 0);
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    char stack[65536];
    sem_init(&settled, 0, 0);
    setbuf(stdout, NULL); /* a buffer would start with whatever the allocator left in it */
    hide();
    join_thread(start_thread(lost_by_thread, NULL));
    lost_list();
    lost_cycle();
    lost_plainly();
    lost_with_its_holder();
    lost_before_free_chunk();
    wipe_dead_frames();
    ucontext_t context;
    if (strcmp(way, "coroutine") == 0 && getcontext(&context) == 0) {
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&context, finish, 0);
        switch_to(&context);
    }
    if (strcmp(way, "fork") == 0)
        finish_in_child();
    if (strcmp(way, "thread") == 0)
        join_thread(start_thread(finish_as_thread, NULL));
    finish();
}
