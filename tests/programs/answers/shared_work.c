/* Two threads, each of which makes ARGV[1] allocations in `steady` and ARGV[2] in `retry`, and
 * leaks ARGV[3] blocks in `forget`. With -DFORKS they are processes. */
#include "../hazards/common.h"

static int counts[3];

SITE void steady(void)
{
    CHURN(counts[0], 64);
}

SITE void retry(void)
{
    CHURN(counts[1], 64);
}

SITE void forget(void)
{
    LEAK(counts[2], 1024);
    BARRIER();
}

static void *work(void *unused)
{
    steady();
    retry();
    forget();
    return unused;
}

int main(int count, char **words)
{
    for (int i = 1; i < count && i <= 3; i++)
        counts[i - 1] = (int)strtol(words[i], NULL, 10);
#ifdef FORKS
    pid_t child = fork();
    work(NULL);
    waitpid(child, NULL, 0);
#else
    pthread_t first = start_thread(work, NULL), second = start_thread(work, NULL);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
#endif
}
