/* Each step is named by the first argument, and prints "done" if it went as it does unprofiled. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sigjmp_buf escape;
static volatile sig_atomic_t escapes;

static void require(int condition)
{
    if (!condition)
        exit(1);
}

SITE static void *site_counted(void *count)
{
    for (long i = 0; i < (long)count; i++) {
        void *block = malloc(40);
        __asm__ volatile("" : : "r"(block) : "memory");
        free(block);
    }
    return NULL;
}

static void clean_up(void *unused)
{
    (void)unused;
    require(pthread_mutex_unlock(&mutex) == 0);
    site_counted((void *)100);
}

static void *wait_forever(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(clean_up, NULL);
    for (;;)
        pthread_cond_wait(&never, &mutex);
    pthread_cleanup_pop(0);
    return unused;
}

static void cancel_in_wait(void)
{
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, wait_forever, NULL);
    usleep(20000);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    require(result == PTHREAD_CANCELED && pthread_mutex_trylock(&mutex) == 0);
}

static void wait_for_signal(void)
{
    sigset_t signals, after;
    int received = 0;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    site_counted((void *)100);
    pthread_sigmask(SIG_BLOCK, NULL, &after);
    require(!sigismember(&after, SIGUSR2) && sigwait(&signals, &received) == 0 &&
            received == SIGUSR1);
}

static void *unlock_for_another(void *unused)
{
    require(pthread_mutex_unlock(&mutex) == 0);
    return unused;
}

static void foreign_unlock(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, unlock_for_another, NULL);
    pthread_join(thread, NULL);
    site_counted((void *)100);
}

static void share_with_child(void)
{
    pthread_mutex_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(shared, &attributes);
    pthread_mutex_lock(shared);
    if (fork() == 0)
        _exit(pthread_mutex_lock(shared) || pthread_mutex_unlock(shared) ||
              site_counted((void *)100));
    usleep(50000);
    pthread_mutex_unlock(shared);
    int status = 1;
    require(wait(&status) > 0 && status == 0);
}

/* No atfork handler runs. */
static void raw_fork(void)
{
    site_counted((void *)50);
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
        _exit(site_counted((void *)50) != NULL);
    int status = 1;
    require(wait(&status) > 0 && status == 0);
}

static void *reload(void *unused)
{
    for (int i = 0; i < 200; i++) {
        void *library = dlopen("libz.so.1", RTLD_NOW);
        require(library != NULL);
        void *(*open_file)(const char *, const char *) = dlsym(library, "gzopen");
        require(!open_file("/nonexistent", "r") && dlclose(library) == 0);
    }
    return unused;
}

static void race_with_dlclose(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, reload, NULL);
    for (int i = 0; i < 100; i++) {
        site_counted((void *)1);
        usleep(200);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void jump_out(int signal)
{
    (void)signal;
    if (escapes++ < 200)
        siglongjmp(escape, 1);
}

/* Only a mutex is in use when the handler jumps, and it is made anew each time. */
static void leave_by_longjmp(void)
{
    signal(SIGALRM, jump_out);
    if (!sigsetjmp(escape, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (escapes <= 200) {
        mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    site_counted((void *)100);
}

static void become_daemon(void)
{
    require(chdir("/") == 0 && (getuid() != 0 || setuid(65534) == 0));
    closefrom(3);
    site_counted((void *)100);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {{"cancel", cancel_in_wait},
                 {"sigwait", wait_for_signal},
                 {"foreign_unlock", foreign_unlock},
                 {"shared", share_with_child},
                 {"raw_fork", raw_fork},
                 {"dlclose", race_with_dlclose},
                 {"longjmp", leave_by_longjmp},
                 {"daemon", become_daemon}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (argc > 1 && strcmp(argv[1], steps[i].name) == 0) {
            steps[i].run();
            puts("done");
        }
    }
    return 0;
}
