/* shapes FUNCTION: runs one of the functions in `main`'s list. Each says where its time goes. */
#include "spin.h"

#include <alloca.h>
#include <fcntl.h>
#include <heaplock/heaplock.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { PART_MS = 300, PART_US = 1000 * PART_MS };

OWN_FRAME void compute(void)
{
    FOR_CPU_MS(PART_MS)
    SPIN(100000);
}

/* Nearly all of it is calloc's clearing, in a function that calloc jumps to. */
OWN_FRAME void clear_blocks(void)
{
    FOR_CPU_MS(PART_MS)
    {
        for (int i = 0; i < 100; i++) {
            void *volatile block = calloc(1, 100000);
            free(block);
        }
    }
}

/* Most of it is the recorder's. */
OWN_FRAME void churn(void)
{
    FOR_CPU_MS(PART_MS)
    {
        for (int i = 0; i < 10000; i++) {
            void *volatile block = malloc(16);
            free(block);
        }
    }
}

static void allocate(void)
{
    compute();
    clear_blocks();
    churn();
}

OWN_FRAME void read_zeros(void)
{
    static char buffer[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    FOR_CPU_MS(2 * PART_MS)
    CHECK(read(zeros, buffer, sizeof buffer) > 0);
}

static void kernel(void)
{
    compute();
    read_zeros();
}

/* Far more stack than a sample copies. */
OWN_FRAME void descend(int depth)
{
    volatile char room[1000] = {0};
    depth ? descend(depth - 1) : compute();
    room[1] = room[0];
}

static void deep(void)
{
    descend(200);
}

/* It has no unwind table, and keeps no frame pointer. */
void without_tables(void (*callee)(void));
#if defined(__x86_64__)
__asm__(".pushsection .text\n.type without_tables, @function\nwithout_tables:\n"
        "push %rbp\nmov $1, %ebp\ncall *%rdi\npop %rbp\nret\n"
        ".size without_tables, . - without_tables\n.popsection");

static void raw_futex_wait(const int *word, const struct timespec *timeout)
{
    register const struct timespec *fourth __asm__("r10") = timeout;
    long result = SYS_futex;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(word), "S"(FUTEX_WAIT_PRIVATE), "d"(0), "r"(fourth)
                     : "rcx", "r11", "memory");
}
#elif defined(__aarch64__)
__asm__(".pushsection .text\n.balign 4\n.type without_tables, %function\nwithout_tables:\n"
        "stp x29, x30, [sp, #-16]!\nmov x29, #1\nblr x0\nldp x29, x30, [sp], #16\nret\n"
        ".size without_tables, . - without_tables\n.popsection");

__attribute__((always_inline)) static inline void raw_futex_wait(const int *word,
                                                                 const struct timespec *timeout)
{
    __asm__ volatile("mov x0, %0\nmov x1, %1\nmov x2, #0\nmov x3, %2\nmov x8, %3\nsvc #0"
                     :
                     : "r"(word), "i"(FUTEX_WAIT_PRIVATE), "r"(timeout), "i"(SYS_futex)
                     : "x0", "x1", "x2", "x3", "x8", "memory");
}
#endif

static void cut(void)
{
    without_tables(compute);
}

static void handle(int signal)
{
    (void)signal;
    compute();
    KEEP_FRAME();
}

static void handler(void)
{
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
}

/* Its locals lie where `printf` has left return addresses. */
OWN_FRAME void poll_over_old_frames(void)
{
    char unwritten[2000];
    __asm__ volatile("" : : "r"(unwritten));
    poll(NULL, 0, PART_MS);
    KEEP_FRAME();
}

OWN_FRAME void sleep_under_alloca(size_t bytes)
{
    __asm__ volatile("" : : "r"(alloca(bytes)));
    usleep(PART_US);
    KEEP_FRAME();
}

OWN_FRAME void wait_unhooked(void)
{
    raw_futex_wait(&(int){0}, &(struct timespec){0, 1000L * PART_US});
}

OWN_FRAME void *wait_hooked(void *unused)
{
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    long end_ns = now_ns(CLOCK_REALTIME) + 1000L * PART_US;
    sem_timedwait(&semaphore, &(struct timespec){end_ns / 1000000000, end_ns % 1000000000});
    return unused;
}

static void block(void)
{
    printf("%f\n", 1.0);
    poll_over_old_frames();
    printf("%f\n", 2.0);
    sleep_under_alloca(3000 + (size_t)getpid() % 2);
    wait_unhooked();
    run_team(1, wait_hooked);
}

/* The second phase has twice the CPU of the first, half of it in a segment. */
static void stages(void)
{
    heaplock_mark("first");
    compute();
    heaplock_mark("second");
    FOR_CPU_MS(2 * PART_MS)
    {
        heaplock_segment_begin("request");
        SPIN(200000);
        heaplock_segment_end();
        SPIN(200000);
    }
    heaplock_stop();
    clear_blocks();
    usleep(PART_US);
    heaplock_start();
}

/* Each child is over before its first sample is due. */
static void brief(void)
{
    for (int i = 0; i < 100; i++) {
        if (fork() == 0) {
            FOR_CPU_MS(3)
            SPIN(10000);
            exit(0);
        }
        wait(NULL);
    }
}

OWN_FRAME void *live_briefly(void *unused)
{
    FOR_CPU_MS(2)
    SPIN(10000);
    return unused;
}

/* Likewise each thread. */
static void brief_threads(void)
{
    for (int i = 0; i < PART_MS; i++)
        run_team(1, live_briefly);
}

static void outlive(void)
{
    if (fork() == 0)
        usleep(PART_US);
}

/* Prints what it can see of signals, threads and descriptors. */
static void look(void)
{
    compute();
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, "SigCgt", 6) || !strncmp(line, "Threads", 7) ||
            !strncmp(line, "Tracer", 6))
            fputs(line, stdout);
    printf("%d\n", fileno(status));
    fclose(status);
}

static void reset(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    compute();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {{"allocate", allocate},
                  {"kernel", kernel},
                  {"deep", deep},
                  {"cut", cut},
                  {"handler", handler},
                  {"block", block},
                  {"stages", stages},
                  {"brief", brief},
                  {"look", look},
                  {"reset", reset},
                  {"brief_threads", brief_threads},
                  {"outlive", outlive}};
    CHECK(argc == 2);
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (strcmp(argv[1], shapes[i].name) == 0)
            shapes[i].run();
}
