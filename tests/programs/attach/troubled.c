/* troubled HOW: a process in a state that is awkward to attach to. It prints "ok" at the start, and
 * after it has acted on each line of input. */
#include "../hazards/common.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static int next_line(void)
{
    char line[8];
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    return read(STDIN_FILENO, line, sizeof line) > 0;
}

/* Loads Python, runs some, and unloads it, a line at a time. */
static void reloading(const char *library)
{
    void *python = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    CHECK(python);
    ((void (*)(int))dlsym(python, "Py_InitializeEx"))(0);
    next_line();
    ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(
        "x = [b'a' * (5000 + i) for i in range(99)]");
    next_line();
    ((void (*)(void))dlsym(python, "Py_Finalize"))();
    dlclose(python);
}

static sigjmp_buf way_out;
static int orders[2], answers[2];

static void jump_out(int signal)
{
    siglongjmp(way_out, signal);
}

static void *lock_until_alarm(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    for (char order; read(orders[0], &order, 1) == 1;) {
        if (sigsetjmp(way_out, 1)) {
            CHECK(write(answers[1], "", 1) == 1);
            continue;
        }
        for (ualarm(10000, 0);;) {
            pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
            LOCK_UNLOCK(1, &mutex);
        }
    }
    return unused;
}

/* On each line, a second thread jumps out of a signal handler, most likely from inside a hook. */
static void jumping(void)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    signal(SIGALRM, jump_out);
    CHECK(pipe(orders) == 0 && pipe(answers) == 0);
    start_thread(lock_until_alarm, NULL);
    for (char answer; next_line();)
        CHECK(write(orders[1], "", 1) == 1 && read(answers[0], &answer, 1) == 1);
    exit(0);
}

static void deadlocked(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    next_line();
    pthread_mutex_lock(&mutex);
}

static void without_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
    while (open("/dev/null", O_RDONLY) >= 0)
        ;
}

static void linger(void)
{
    usleep(300000);
    CHURN(10, 10);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (strcmp(argv[1], "reloading") == 0)
        reloading(argv[2]);
    else if (strcmp(argv[1], "jumping") == 0)
        jumping();
    else if (strcmp(argv[1], "deadlocked") == 0)
        deadlocked();
    else if (strcmp(argv[1], "without_descriptors") == 0)
        without_descriptors();
    else if (strcmp(argv[1], "lingering") == 0)
        atexit(linger);
    while (next_line())
        ;
}
