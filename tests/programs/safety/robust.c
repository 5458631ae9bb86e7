/* Robust mutexes, which share their thread's list with the recorder's own. Prints "done" if:
 *   owner_dies  the parent learns that a child died holding one
 *   unmapped    the first thread can end after unmapping one that it holds
 *   raw_fork    a child made by the system call can release one that was held across the fork */
#include "../hazards/common.h"
#include <sys/mman.h>
#include <sys/syscall.h>

static pthread_mutex_t *make_mutex(int sharing)
{
    pthread_mutex_t *mutex =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    CHECK(pthread_mutex_init(mutex, &attributes) == 0);
    return mutex;
}

static void await_child(void)
{
    int status = -1;
    CHECK(wait(&status) > 0 && status == 0);
}

static void *outlive(void *first_thread)
{
    join_thread(*(pthread_t *)first_thread);
    puts("done");
    exit(0);
}

int main(int argc, char **argv)
{
    static pthread_t self;
    const char *how = argv[argc - 1];
    pthread_mutex_t *mutex = make_mutex(strcmp(how, "owner_dies") ? MAP_PRIVATE : MAP_SHARED);
    if (!strcmp(how, "owner_dies")) {
        if (!fork())
            _exit(pthread_mutex_lock(mutex));
        await_child();
        CHECK(pthread_mutex_trylock(mutex) == EOWNERDEAD);
    } else if (!strcmp(how, "raw_fork")) {
        pthread_mutex_lock(mutex);
        if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
            _exit(pthread_mutex_unlock(mutex));
        await_child();
    } else {
        self = pthread_self();
        start_thread(outlive, &self);
        pthread_mutex_lock(mutex);
        mprotect(mutex, 4096, PROT_NONE);
        pthread_exit(NULL);
    }
    puts("done");
    return 0;
}
