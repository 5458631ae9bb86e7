/* Acts on each line of input, and then prints "ok". With an argument, three more threads allocate
 * all along, and abort if a register or errno changes under them. */
#include "../cpu/spin.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { BLOCKS = 1000 };

static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks[BLOCKS];
/* As in a library whose allocator can be chosen. */
static void (*volatile chosen_free)(void *);

/* 1,000 blocks of 100 bytes, of which it keeps half, under one acquisition. */
OWN_FRAME void serve(void)
{
    static void *kept;
    pthread_mutex_lock(&store_lock);
    for (int i = 0; i < BLOCKS; i++) {
        void **volatile block = malloc(100);
        if (i % 2) {
            chosen_free(block);
        } else {
            *block = kept;
            kept = block;
        }
    }
    pthread_mutex_unlock(&store_lock);
}

OWN_FRAME void fill(void)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(1000);
}

OWN_FRAME void drain(void)
{
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

OWN_FRAME void lose(void)
{
    for (int i = 0; i < 100; i++) {
        void *volatile block = calloc(1, 777);
        block = NULL;
        (void)block;
    }
}

OWN_FRAME void map(void)
{
    CHECK(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

OWN_FRAME void burn(void)
{
    FOR_CPU_MS(300)
    SPIN(100000);
}

OWN_FRAME void hold(void)
{
    pthread_mutex_lock(&store_lock);
}

OWN_FRAME void let_go(void)
{
    pthread_mutex_unlock(&store_lock);
    KEEP_FRAME();
}

OWN_FRAME void *queue_up(void *unused)
{
    pthread_mutex_lock(&store_lock);
    pthread_mutex_unlock(&store_lock);
    return unused;
}

static pthread_t waiter;

static void start_waiter(void)
{
    CHECK(pthread_create(&waiter, NULL, queue_up, NULL) == 0);
    await_mutex_waiter(&store_lock);
    usleep(20000);
}

static void join_waiter(void)
{
    join_thread(waiter);
}

static void load_plugin(void)
{
    void (*grab)(void) = (void (*)(void))dlsym(dlopen(getenv("PLUGIN"), RTLD_LAZY), "grab");
    grab();
}

static void fail_to_load(void)
{
    CHECK(!dlopen("/no/such/library", RTLD_NOW));
}

static void ask_why(void)
{
    CHECK(strstr(dlerror(), "/no/such/library"));
}

static void fork_and_serve(void)
{
    int status = 1;
    if (fork() == 0) {
        serve();
        _exit(system("true"));
    }
    CHECK(wait(&status) > 0 && status == 0);
}

/* The child answers from now on. */
static void hand_over(void)
{
    pid_t child = fork();
    if (child) {
        fprintf(stderr, "%d\n", child);
        _exit(wait(NULL) < 0);
    }
}

static void hide(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}

static void leave(void)
{
    exit(7);
}

static void replace(void)
{
    execlp("cat", "cat", NULL);
}

static void *stir(void *unused)
{
    for (;;) {
        void *volatile block = malloc(3000);
        block = realloc(block, 5000);
        free(block);
        volatile double half = 0.5;
        double sum = 0;
        errno = 77;
        for (int i = 0; i < 1000; i++)
            sum += half;
        CHECK(sum == 500 && *(volatile int *)&errno == 77);
    }
    return unused;
}

#define COMMAND(name)                                                                              \
    {                                                                                              \
#name "\n", name                                                                           \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *line;
        void (*run)(void);
    } commands[] = {
        COMMAND(serve),        COMMAND(fill),           COMMAND(drain),       COMMAND(lose),
        COMMAND(map),          COMMAND(burn),           COMMAND(hold),        COMMAND(let_go),
        COMMAND(start_waiter), COMMAND(join_waiter),    COMMAND(load_plugin), COMMAND(fail_to_load),
        COMMAND(ask_why),      COMMAND(fork_and_serve), COMMAND(hand_over),   COMMAND(hide),
        COMMAND(leave),        COMMAND(replace)};
    (void)argv;
    chosen_free = free;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int i = 0; argc > 1 && i < 3; i++)
        CHECK(pthread_create(&(pthread_t){0}, NULL, stir, NULL) == 0);
    for (char line[32]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
            if (strcmp(line, commands[i].line) == 0)
                commands[i].run();
        puts("ok");
    }
    return ferror(stdin);
}
