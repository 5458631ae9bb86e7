/* Allocates under a fast timer signal that does not restart system calls, then allocates
 * inside handlers for signals it raises, on the normal and on the alternate stack.
 * Nothing is lost, and handler stacks continue into the function that raised. */
#include "common.h"
#include <signal.h>
#include <sys/time.h>

enum { ALT_STACK = 64 * 1024 };
static volatile sig_atomic_t ticked;

SITE void site_under_timer(void)
{
    CHURN(50000, 64);
}
SITE void site_in_handler(void)
{
    CHURN(1, 120);
}
SITE void site_raise_plain(void)
{
    REPEAT (200)
        raise(SIGUSR1);
    BARRIER();
}
SITE void site_raise_altstack(void)
{
    REPEAT (300)
        raise(SIGUSR2);
    BARRIER();
}

static void on_signal(int number)
{
    if (number == SIGALRM)
        ticked = 1;
    else
        site_in_handler();
    BARRIER();
}

static void install(int number, int flags)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = flags};
    CHECK(sigaction(number, &action, NULL) == 0);
}

int main(void)
{
    stack_t alternate = {.ss_sp = guarded_stack(ALT_STACK), .ss_size = ALT_STACK};
    CHECK(sigaltstack(&alternate, NULL) == 0);
    install(SIGALRM, SA_ONSTACK);
    install(SIGUSR1, 0);
    install(SIGUSR2, SA_ONSTACK);

    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL) == 0);
    site_under_timer();
    site_raise_plain();
    site_raise_altstack();
    while (!ticked)
        pause();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);

    stack_t current;
    CHECK(sigaltstack(NULL, &current) == 0 && current.ss_sp == alternate.ss_sp);
    puts("signals handled");
    return 0;
}
