/* Waits for lines on standard input. For each "NAME COUNT", where NAME is keep or churn, it
 * allocates COUNT blocks of 1,000 bytes in site_NAME and answers "ok". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *kept;

__attribute__((noinline)) static void site_keep(void)
{
    void **block = malloc(1000);
    *block = kept;
    kept = block;
}

__attribute__((noinline)) static void site_churn(void)
{
    void *block = malloc(1000);
    __asm__ volatile("" : : "r"(block) : "memory");
    free(block);
}

int main(void)
{
    char line[64];
    while (fgets(line, sizeof line, stdin) && strchr(line, ' ')) {
        for (long count = strtol(strchr(line, ' '), NULL, 10); count > 0; count--)
            (line[0] == 'k' ? site_keep : site_churn)();
        puts("ok");
        fflush(stdout);
    }
    return kept == line;
}
