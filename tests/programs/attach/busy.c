/* busy HOW: its one thread does one thing until a line comes, and aborts if that does not go
 * exactly as it should. It prints "ok" before and after. */
#include "../cpu/spin.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static void say_ok(void)
{
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
}

static int has_line(int timeout_ms)
{
    int ready = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, timeout_ms);
    CHECK(ready >= 0);
    return ready;
}

static void in_poll(void)
{
    say_ok();
    errno = 77;
    CHECK(has_line(1000000) && errno == 77);
}

static void in_epoll(void)
{
    int set = epoll_create1(0), ready = 0;
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    say_ok();
    while (!ready)
        CHECK((ready = epoll_wait(set, &event, 1, 20)) >= 0);
}

static void in_sleep(void)
{
    for (say_ok(); !has_line(0);) {
        long start_ns = now_ns(CLOCK_MONOTONIC);
        CHECK(usleep(100000) == 0 && now_ns(CLOCK_MONOTONIC) - start_ns >= 100000000);
    }
}

static void in_signal_wait(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGURG);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    for (say_ok(); !has_line(0);)
        CHECK(sigtimedwait(&signals, NULL, &(struct timespec){0, 20000000}) < 0 && errno == EAGAIN);
}

static void unexpected(int signal)
{
    (void)signal;
    abort();
}

/* It leaves no signal that could be sent to it unseen. */
static void catching_all(void)
{
    for (int number = 1; number < NSIG; number++)
        if (number != SIGABRT)
            signal(number, unexpected);
    in_poll();
}

/* Wide registers and the rounding mode are live throughout. */
static void computing(void)
{
    typedef double wide __attribute__((vector_size(64)));
    fesetround(FE_UPWARD);
    for (say_ok(); !has_line(0);) {
        volatile double one = 1;
        wide sum = {0}, step = sum + one;
        long double slow = 0;
        for (int i = 0; i < 3000000; i++, slow += one)
            sum += step;
        CHECK(sum[0] == 3e6 && sum[7] == 3e6 && slow == 3e6 && one / 3 * 3 > 1);
    }
}

static void reading_zeros(void)
{
    static char buffer[4 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    for (say_ok(); !has_line(0);) {
        CHECK(read(zeros, buffer, sizeof buffer) == sizeof buffer);
        SPIN(300000);
    }
}

static void receiving(void)
{
    static char buffer[4 << 20];
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    if (fork() == 0) {
        close(pair[0]);
        while (write(pair[1], buffer, 65536) > 0)
            ;
        _exit(0);
    }
    struct iovec halves[] = {{buffer, sizeof buffer / 2}, {buffer, sizeof buffer / 2}};
    for (say_ok(); !has_line(0);) {
        CHECK(recv(pair[0], buffer, sizeof buffer, MSG_WAITALL) == sizeof buffer);
        CHECK(recvmsg(pair[0], &(struct msghdr){.msg_iov = halves, .msg_iovlen = 2}, MSG_WAITALL) ==
              sizeof buffer);
        SPIN(1000000);
    }
}

static void allocating(void)
{
    for (say_ok(); !has_line(0);) {
        for (size_t i = 0; i < 100000; i++) {
            void *volatile block = malloc(i % 5000);
            free(block);
        }
    }
}

/* The next three are never at a safe point. */
static void in_write(void)
{
    static char buffer[1 << 20];
    say_ok();
    CHECK(write(STDERR_FILENO, buffer, sizeof buffer) == sizeof buffer);
}

static void handle(int signal)
{
    (void)signal;
    in_poll();
}

static void in_handler(void)
{
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
}

static int visit(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)module, (void)size, (void)context;
    in_poll();
    return 1;
}

static void in_callback(void)
{
    dl_iterate_phdr(visit, NULL);
}

static void filter(unsigned call, unsigned verdict)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, verdict),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
    in_poll();
}

static void killed_for_mmap(void)
{
    filter(SYS_mmap, SECCOMP_RET_KILL_PROCESS);
}

static void killed_for_restarts(void)
{
    filter(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
}

static void killed_for_mount(void)
{
    filter(SYS_mount, SECCOMP_RET_KILL_PROCESS);
}

static void without_mprotect(void)
{
    filter(SYS_mprotect, SECCOMP_RET_ERRNO | EPERM);
}

#define WAY(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {WAY(in_poll),          WAY(in_epoll),
                WAY(in_sleep),         WAY(in_signal_wait),
                WAY(catching_all),     WAY(computing),
                WAY(reading_zeros),    WAY(allocating),
                WAY(receiving),        WAY(in_write),
                WAY(in_handler),       WAY(in_callback),
                WAY(killed_for_mmap),  WAY(killed_for_restarts),
                WAY(killed_for_mount), WAY(without_mprotect)};
    CHECK(argc == 2);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].run();
    say_ok();
}
