/* PostgreSQL waits for row and table locks as it does for its clients, in epoll_wait. Only the
 * frames tell them apart. For any other program this hook is a jump. */
#include "hooks/blocking.h"

static OUT_OF_LINE int wait_for_latch(int epoll, struct epoll_event *events, int most,
                                      int timeout_ms)
{
    int result = 0;
    WAIT_IN(result = real.epoll_wait(epoll, events, most, timeout_ms), .kind = HL_LOCK_RUNTIME,
            .nature = HL_NATURE_INPUT);
    return result;
}

HOOK int hook_epoll_wait(int epoll, struct epoll_event *events, int most, int timeout_ms)
{
    if (REAL(is_postgres) && timeout_ms)
        return wait_for_latch(epoll, events, most, timeout_ms);
    return real.epoll_wait(epoll, events, most, timeout_ms);
}

EXPORT(epoll_wait);
