/* Prints "ok" for each line of input. It needs only a C library. */
#include <stdio.h>

int main(void)
{
    for (char line[32]; fgets(line, sizeof line, stdin); fflush(stdout))
        puts("ok");
}
