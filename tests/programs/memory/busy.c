/* Threads block in calls that a stop would disturb, and another moves a block that holds the only
 * pointers to more. Any call that fails or returns early ends the program. Each line of input is
 * answered with "ok".
 * - lose: `lose` loses 10 blocks of 64 bytes.
 * - write: a thread blocks in a write of 1 MiB.
 * - drain: that write is let finish, whole. */
#include "../hazards/common.h"
#include <signal.h>
#include <sys/epoll.h>

enum { ITEMS = 2000, WRITE_BYTES = 1 << 20 };

static int ends[2];
static char message[WRITE_BYTES];

static void *wait_in_epoll(void *unused)
{
    CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 3600000) < -1);
    return unused;
}

static void *wait_for_signal(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    CHECK(sigtimedwait(&none, NULL, &(struct timespec){3600, 0}) < -1);
    return unused;
}

static void *sleep_long(void *unused)
{
    CHECK(nanosleep(&(struct timespec){3600, 0}, NULL) < -1);
    return unused;
}

SITE void *move_blocks(void *unused)
{
    void **items = calloc(ITEMS, sizeof *items);
    REPEAT (ITEMS)
        items[repeat_] = malloc(32);
    for (size_t round = 0; items; round++) {
        void *fence = keep(malloc(20000));
        items = realloc(items, ITEMS * sizeof *items * (1 + round % 7));
        free(fence);
    }
    return unused;
}

static void *write_much(void *unused)
{
    CHECK(write(ends[1], message, sizeof message) == sizeof message);
    return unused;
}

SITE void *lose(void *unused)
{
    REPEAT (10)
        keep(calloc(1, 64));
    return unused;
}

int main(void)
{
    void *(*const bodies[])(void *) = {wait_in_epoll, wait_for_signal, sleep_long, move_blocks};
    REPEAT (4)
        start_thread(bodies[repeat_], NULL);
    CHECK(pipe(ends) == 0);
    pthread_t writer = 0;
    for (char line[32], byte = 0; fgets(line, sizeof line, stdin); fflush(stdout)) {
        if (strcmp(line, "lose\n") == 0) {
            join_thread(start_thread(lose, NULL));
        } else if (strcmp(line, "write\n") == 0) {
            writer = start_thread(write_much, NULL);
            CHECK(read(ends[0], &byte, 1) == 1);
        } else if (strcmp(line, "drain\n") == 0) {
            for (ssize_t left = WRITE_BYTES - 1; left > 0;)
                left -= read(ends[0], message, (size_t)left);
            join_thread(writer);
        }
        puts("ok");
    }
    return 0;
}
