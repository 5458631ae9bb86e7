/* sleepers COUNT: forks that many children, which sleep. At the first byte of input, one of them
 * fills 32 MiB. All end with the input. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char filled[32 << 20];

int main(int argc, char **argv)
{
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        if (fork() != 0)
            continue;
        while (read(STDIN_FILENO, filled, 1) == 1)
            memset(filled, 1, sizeof filled);
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
