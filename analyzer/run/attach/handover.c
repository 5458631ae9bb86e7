#include "run/attach/handover.h"

#include "base/file_io.h"
#include "run/target.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PIDFD_OF_THREAD O_EXCL /* not in older headers */

bool handover_path_is_shared(const struct running_process *process, const char *path)
{
    char *there = xasprintf("%s/root%s", process->subject.place.folder, path);
    struct stat ours, theirs;
    bool is_shared = stat(path, &ours) == 0 && stat(there, &theirs) == 0 &&
                     ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
    free(there);
    return is_shared;
}

/* libc's other wrappers may be cancellation points. The first argument is the call's number. */
static enum work_outcome make_system_call(struct caller *caller, struct remote_call call,
                                          long *result, struct error *error)
{
    uint64_t value = UINT64_MAX;
    call.function = process_libc_function(caller->process, "syscall");
    enum work_outcome outcome = caller_call(caller, call, &value, error);
    *result = outcome == WORK_DONE ? (long)value : -1;
    return outcome;
}

void handover_close(struct caller *caller, int descriptor)
{
    if (descriptor >= 0)
        make_system_call(caller,
                         (struct remote_call){.arguments = {SYS_close, (uint64_t)descriptor}},
                         &(long){0}, &(struct error){""});
}

static uint64_t put_text(struct caller *caller, const char *text)
{
    return caller_put(caller, text, strlen(text) + 1);
}

/* `*handle` is 0 if the loader refuses. */
static enum work_outcome open_library(struct caller *caller, const char *path, uint64_t *handle,
                                      struct error *error)
{
    struct remote_call call = {process_libc_function(caller->process, "dlopen"),
                               {put_text(caller, path), RTLD_NOW | RTLD_NODELETE},
                               .explain = process_libc_function(caller->process, "dlerror"),
                               .needs_loader_lock = true};
    enum work_outcome outcome =
        call.arguments[0] ? caller_call(caller, call, handle, error) : WORK_AGAIN;
    char reason[256] = "";
    if (outcome == WORK_DONE && !*handle) {
        subject_read(&caller->process->subject, caller->explanation, reason, sizeof reason - 1);
        error_set(error, "it cannot load the recorder (%s); %s", reason,
                  strstr(reason, "static TLS")
                      ? "its libraries have used that up, so run it under `heaplock record`"
                      : "give it a /proc, or a copy of " PRELOAD_NAME
                        " that it may read at that path");
    }
    return outcome;
}

static bool copy_into(const struct caller *caller, long descriptor, const char *library)
{
    char *path = xasprintf("/proc/%u/task/%u/fd/%ld", caller->process->pid, caller->thread.entry,
                           descriptor);
    int from = open(library, O_RDONLY | O_CLOEXEC), to = open(path, O_WRONLY | O_CLOEXEC);
    bool is_copied =
        from >= 0 && sendfile(to, from, NULL, file_size(from)) == (ssize_t)file_size(from);
    close_if_open(from);
    close_if_open(to);
    free(path);
    return is_copied;
}

/* The loader takes a path that it has seen for the same library, so this one is spelt as no program
 * would spell its own. */
static enum work_outcome open_from_memory(struct caller *caller, const char *library,
                                          uint64_t *handle, struct error *error)
{
    long descriptor = -1;
    struct remote_call create = {
        .arguments = {SYS_memfd_create, put_text(caller, PRELOAD_NAME), MFD_CLOEXEC}};
    enum work_outcome outcome =
        create.arguments[1] ? make_system_call(caller, create, &descriptor, error) : WORK_AGAIN;
    char path[64];
    snprintf(path, sizeof path, "/proc/thread-self/fd/./%ld", descriptor);
    if (descriptor >= 0 && copy_into(caller, descriptor, library))
        outcome = open_library(caller, path, handle, error);
    else if (outcome == WORK_DONE && strstr(error->text, strerror(EMFILE)))
        error_set(
            error,
            "it has run out of descriptors; allow it five more with `prlimit --pid %u --nofile=N`",
            caller->process->pid);
    else if (outcome == WORK_DONE)
        error_set(error, "it can neither read %s nor be handed a copy; put one at that path",
                  library);
    handover_close(caller, (int)descriptor);
    return outcome;
}

enum work_outcome handover_library(struct caller *caller, const char *library, struct error *error)
{
    struct running_process *process = caller->process;
    uint64_t handle = 0;
    enum work_outcome outcome = handover_path_is_shared(process, library)
                                    ? open_library(caller, library, &handle, error)
                                    : WORK_DONE;
    if (outcome == WORK_DONE && !handle)
        outcome = open_from_memory(caller, library, &handle, error);
    if (outcome != WORK_DONE || !handle)
        return outcome == WORK_DONE ? WORK_FAILED : outcome;
    *error->text = '\0';
    struct remote_call find = {process_libc_function(process, "dlsym"),
                               {handle, put_text(caller, HL_ATTACH_FUNCTION)},
                               .needs_loader_lock = true};
    outcome = find.arguments[1] ? caller_call(caller, find, &process->entry, error) : WORK_AGAIN;
    if (outcome != WORK_DONE || process->entry)
        return outcome;
    error_set(error, "%s is of an older version; install heaplock again", library);
    return WORK_FAILED;
}

static bool send_files(int socket, const struct image_files *files)
{
    int descriptors[HL_GIVEN_FILES];
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof descriptors)] = "";
    struct cmsghdr *part = (struct cmsghdr *)room;
    *part = (struct cmsghdr){CMSG_LEN(sizeof descriptors), SOL_SOCKET, SCM_RIGHTS};
    for (enum hl_given_file which = 0; which < HL_GIVEN_FILES; which++)
        descriptors[which] = image_files_open(files, which);
    memcpy(CMSG_DATA(part), descriptors, sizeof descriptors);
    bool is_sent =
        sendmsg(socket, &(struct msghdr){.msg_control = room, .msg_controllen = sizeof room},
                MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
    for (enum hl_given_file which = 0; which < HL_GIVEN_FILES; which++)
        close_if_open(descriptors[which]);
    return is_sent;
}

enum work_outcome handover_files(struct caller *caller, const struct image_files *files,
                                 int pair[2], struct error *error)
{
    long result = -1;
    uint64_t address = caller_put(caller, pair, 2 * sizeof *pair);
    struct remote_call create = {
        .arguments = {SYS_socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, address}};
    enum work_outcome outcome =
        address ? make_system_call(caller, create, &result, error) : WORK_AGAIN;
    if (outcome != WORK_DONE)
        return outcome;
    subject_read(&caller->process->subject, address, pair, 2 * sizeof *pair);
    /* The main thread has no descriptors once it has ended. Linux 6.9 can name another. */
    int process = (int)syscall(SYS_pidfd_open, caller->thread.pid, PIDFD_OF_THREAD);
    process = process >= 0 ? process : (int)syscall(SYS_pidfd_open, caller->process->pid, 0);
    int socket = (int)syscall(SYS_pidfd_getfd, process, pair[0], 0);
    bool is_sent = socket >= 0 && send_files(socket, files);
    if (!is_sent)
        error_set(error,
                  "it cannot open the capture, and cannot be handed its files (%s); attach as "
                  "its user, with -o a folder that it sees at the same path",
                  result ? "it can make no socket" : strerror(errno));
    close_if_open(socket);
    close_if_open(process);
    return is_sent ? WORK_DONE : WORK_FAILED;
}
