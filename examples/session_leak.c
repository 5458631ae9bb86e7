/* A login that fails returns early and leaks its session: 100 of 1,000, 4 KiB each.
 * Record it with --leak-check: `heaplock report` names session_open, and `heaplock site` its
 * caller. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

struct session {
    char greeting[4096];
};

__attribute__((noinline)) static struct session *session_open(int user)
{
    struct session *session = malloc(sizeof *session);
    if (!session)
        abort();
    snprintf(session->greeting, sizeof session->greeting, "hello, user %d", user);
    return session;
}

static bool log_in(int user)
{
    struct session *session = session_open(user);
    if (user % 10 == 0)
        return false; // NOLINT(clang-analyzer-unix.Malloc): the leak this example shows
    free(session);
    return true;
}

int main(void)
{
    int accepted = 0;
    for (int user = 0; user < 1000; user++)
        accepted += log_in(user);
    printf("%d logins accepted\n", accepted);
    return 0;
}
