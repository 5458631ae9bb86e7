/* Binds to the GLIBC_2.2.5 condition variable symbols, as old x86-64 binaries do, and passes a
 * turn between two threads. Those symbols use another object layout, so sending only
 * some of the calls to the current versions crashes or hangs. All 100 turns are counted. */
#include "common.h"

#ifdef __x86_64__ /* elsewhere there has only ever been one version */
__asm__(".symver pthread_cond_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_signal, pthread_cond_signal@GLIBC_2.2.5");
__asm__(".symver pthread_cond_destroy, pthread_cond_destroy@GLIBC_2.2.5");
#endif

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static uintptr_t turns;

SITE void site_take_turn(void)
{
    CHECK(pthread_mutex_lock(&lock) == 0);
}

static void *player(void *side)
{
    REPEAT (50) {
        site_take_turn();
        while (turns % 2 != (uintptr_t)side)
            CHECK(pthread_cond_wait(&changed, &lock) == 0);
        turns++;
        CHECK(pthread_cond_signal(&changed) == 0 && pthread_mutex_unlock(&lock) == 0);
    }
    return NULL;
}

int main(void)
{
    CHECK(pthread_cond_init(&changed, NULL) == 0);
    pthread_t other = start_thread(player, (void *)1);
    player((void *)0);
    join_thread(other);
    CHECK(pthread_cond_destroy(&changed) == 0);
    printf("%d turns\n", (int)turns);
    return 0;
}
