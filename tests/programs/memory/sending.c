/* sending WAY: a thread sends 4 MiB in one call, and says "whole" if all of it went.
 * - write, writev, sendmsg: the call is blocked as the process exits. The last flush of a stream
 *   then takes a second, and checks what arrives.
 * - getrandom: the call is made over and over. It says "ok", and exits when its input ends. */
#include "../hazards/common.h"
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { BYTES = 4 << 20, FIRST_PIECE = 1000003 };

static int ends[2];
static unsigned char message[BYTES], received[BYTES];
static const char *way;
static int at_exit;

static ssize_t send_once(void)
{
    struct iovec pieces[] = {
        {message, FIRST_PIECE}, {message, 0}, {message + FIRST_PIECE, BYTES - FIRST_PIECE}};
    if (strcmp(way, "write") == 0)
        return write(ends[1], message, BYTES);
    if (strcmp(way, "writev") == 0)
        return writev(ends[1], pieces, 3);
    if (strcmp(way, "sendmsg") == 0)
        return sendmsg(ends[1], &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 3}, 0);
    return getrandom(message, BYTES, 0);
}

static void *send_all(void *unused)
{
    do
        CHECK(send_once() == BYTES);
    while (!at_exit);
    CHECK(write(STDOUT_FILENO, "whole\n", 6) == 6);
    return unused;
}

static void receive_once(void)
{
    for (ssize_t done = 0, count = 0; done < BYTES; done += count)
        CHECK((count = read(ends[0], received + done, (size_t)(BYTES - done))) > 0);
    CHECK(memcmp(message, received, BYTES) == 0);
}

/* Called after every exit handler. */
static ssize_t flush_slowly(void *sender, const char *text, size_t bytes)
{
    (void)text;
    sleep(1);
    receive_once();
    join_thread(*(pthread_t *)sender);
    return (ssize_t)bytes;
}

int main(int argc, char **argv)
{
    static pthread_t sender;
    char byte = 0;
    CHECK(argc == 2);
    way = argv[1];
    at_exit = strcmp(way, "getrandom") != 0;
    REPEAT (BYTES)
        message[repeat_] = (unsigned char)(repeat_ % 251);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    sender = start_thread(send_all, NULL);
    if (at_exit) {
        CHECK(recv(ends[0], &byte, 1, MSG_PEEK) == 1);
        return fputc(0, fopencookie(&sender, "w", (cookie_io_functions_t){.write = flush_slowly}));
    }
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    return (int)read(STDIN_FILENO, &byte, 1);
}
