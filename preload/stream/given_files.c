#include "stream/given_files.h"

#include "sys/kernel.h"
#include "sys/text.h"

#include "heaplock/format/control.h"
#include "heaplock/format/live.h"

#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

static int descriptors[HL_GIVEN_FILES] = {-1, -1, -1};

static void receive(long socket)
{
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof descriptors)] = "";
    struct msghdr message = {.msg_control = room, .msg_controllen = sizeof room};
    const struct cmsghdr *part = (const void *)room;
    if (SYSCALL(recvmsg, socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) >= 0 &&
        part->cmsg_type == SCM_RIGHTS)
        memcpy(descriptors, CMSG_DATA(part), part->cmsg_len - CMSG_LEN(0));
}

static int open_in(const char *folder, enum hl_given_file which)
{
    char buffer[PATH_MAX];
    struct text path = TEXT_IN(buffer);
    text_add(&path, folder);
    text_add(&path, "/");
    if (which != HL_GIVEN_CONTROL)
        text_add_number(&path, (uint64_t)SYSCALL(getpid), 10);
    text_add(&path, which == HL_GIVEN_CONTROL ? HL_CONTROL_FILE
                    : which == HL_GIVEN_LIVE  ? ".0" HL_LIVE_SUFFIX
                                              : ".0" HL_TRACE_SUFFIX);
    return (int)SYSCALL(openat, AT_FDCWD, buffer, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

bool given_files_open(const struct hl_attach_request *request)
{
    if (request->socket >= 0)
        receive(request->socket);
    for (enum hl_given_file which = 0; which < HL_GIVEN_FILES; which++) {
        struct stat status = {0};
        if (request->socket < 0)
            descriptors[which] = open_in(request->texts, which);
        SYSCALL(fstat, descriptors[which], &status);
        if (status.st_ino != request->inodes[which])
            return false;
    }
    return true;
}

void given_files_close(void)
{
    for (enum hl_given_file which = 0; which < HL_GIVEN_FILES; which++) {
        if (descriptors[which] >= 0)
            SYSCALL(close, descriptors[which]);
        descriptors[which] = -1;
    }
}

long given_file(enum hl_given_file which)
{
    return descriptors[which];
}
