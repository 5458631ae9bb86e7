#include "run/inspect/transfer.h"

#include <limits.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>

enum { CALL_STOP = SIGTRAP | 0x80 /* by PTRACE_O_TRACESYSGOOD */ };

struct transfer {
    pid_t pid;
    struct cpu_state whole; /* what the program gets back */
    /* The rest is sent a piece at a time, by a call that takes one. */
    struct cpu_state rest;
    int base_argument, count_argument; /* the first is -1 if the kernel keeps the position */
    bool is_in_call;
    size_t next, count;
    struct iovec pieces[IOV_MAX];
};

bool transfer_is_blocked(const struct subject *subject, const struct thread_place *thread)
{
    static const long sending[] = {SYS_write,   SYS_writev,   SYS_sendto,
                                   SYS_sendmsg, SYS_sendmmsg, SYS_sendfile,
                                   SYS_splice,  SYS_vmsplice, SYS_pwritev2};
    char line[256], *at = line;
    proc_read(line, sizeof line, "/proc/%u/task/%u/status", subject->place.entry, thread->entry);
    if (strstr(line, "\nState:\tT"))
        return false; /* its last call is over, though it is still listed */
    proc_read(line, sizeof line, "/proc/%u/task/%u/syscall", subject->place.entry, thread->entry);
    long number = strtol(line, &at, 10);
    if (at == line)
        return false; /* it is running */
    uint64_t arguments[4];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = strtoull(at, &at, 16);
    for (size_t i = 0; i < COUNT_OF(sending); i++)
        if (number == sending[i])
            return true;
    return (number == SYS_recvfrom && arguments[3] & MSG_WAITALL) ||
           (number == SYS_recvmsg && arguments[2] & MSG_WAITALL);
}

static uint64_t *argument(struct transfer *transfer, int index)
{
    return &transfer->rest.call.arguments[index];
}

static void take_one_piece(struct transfer *transfer, int base_argument, int count_argument)
{
    transfer->base_argument = base_argument;
    transfer->count_argument = count_argument;
    transfer->pieces[transfer->count++] =
        (struct iovec){base_argument < 0 ? NULL : (void *)*argument(transfer, base_argument),
                       *argument(transfer, count_argument)};
}

static void take_pieces(struct transfer *transfer, const struct subject *subject, long number,
                        uint64_t address, size_t count)
{
    transfer->rest.call.number = number;
    transfer->base_argument = 1;
    transfer->count_argument = 2;
    if (count <= IOV_MAX &&
        subject_read(subject, address, transfer->pieces, count * sizeof *transfer->pieces))
        transfer->count = count;
}

/* Unlike a pipe or a terminal, /dev/zero and /dev/urandom give all that is asked for. */
static bool reads_endless_device(struct transfer *transfer, const struct subject *subject)
{
    enum { MEMORY_DEVICES = 1, ZERO = 5, RANDOM = 8, URANDOM = 9 };
    char *path = xasprintf("%s/fd/%d", subject->place.folder, (int)*argument(transfer, 0));
    struct stat status = {0};
    stat(path, &status);
    free(path);
    unsigned device = minor(status.st_rdev);
    return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES &&
           (device == ZERO || device == RANDOM || device == URANDOM);
}

/* On a datagram socket, a short count is a whole message. */
static bool awaits_all_of_stream(struct transfer *transfer, const struct subject *subject,
                                 uint64_t flags)
{
    char *path = xasprintf("%s/fd/%d", subject->place.folder, (int)*argument(transfer, 0));
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    free(path);
    return (int)flags == MSG_WAITALL && (strstr(protocol, "TCP") || strstr(protocol, "STREAM"));
}

/* What is left of a message goes by sendto or recvfrom. */
static void take_message(struct transfer *transfer, const struct subject *subject, long number,
                         const struct msghdr *message)
{
    take_pieces(transfer, subject, number, (uintptr_t)message->msg_iov, message->msg_iovlen);
    *argument(transfer, 3) = *argument(transfer, 2);
    *argument(transfer, 4) = *argument(transfer, 5) = 0;
}

static void take_call(struct transfer *transfer, const struct subject *subject)
{
    struct msghdr message = {0};
    switch (transfer->rest.call.number) {
    case SYS_write:
    case SYS_sendto:
        take_one_piece(transfer, 1, 2);
        break;
    case SYS_read:
        if (reads_endless_device(transfer, subject))
            take_one_piece(transfer, 1, 2);
        break;
    case SYS_getrandom:
        take_one_piece(transfer, 0, 1);
        break;
    case SYS_sendfile:
        take_one_piece(transfer, -1, 3);
        break;
    case SYS_writev:
        take_pieces(transfer, subject, SYS_write, *argument(transfer, 1), *argument(transfer, 2));
        break;
    case SYS_sendmsg:
        subject_read(subject, *argument(transfer, 1), &message, sizeof message);
        take_message(transfer, subject, SYS_sendto, &message);
        break;
    case SYS_recvfrom:
        if (awaits_all_of_stream(transfer, subject, *argument(transfer, 3)))
            take_one_piece(transfer, 1, 2);
        break;
    case SYS_recvmsg:
        subject_read(subject, *argument(transfer, 1), &message, sizeof message);
        if (!message.msg_control && awaits_all_of_stream(transfer, subject, *argument(transfer, 2)))
            take_message(transfer, subject, SYS_recvfrom, &message);
        break;
    default:
        break;
    }
}

/* Returns whether any is left. */
static bool advance(struct transfer *transfer, size_t bytes)
{
    while (transfer->next < transfer->count && bytes >= transfer->pieces[transfer->next].iov_len)
        bytes -= transfer->pieces[transfer->next++].iov_len;
    if (transfer->next == transfer->count)
        return false;
    struct iovec *piece = &transfer->pieces[transfer->next];
    *piece = (struct iovec){(void *)((uintptr_t)piece->iov_base + bytes), piece->iov_len - bytes};
    return true;
}

struct transfer *transfer_find_cut(const struct subject *subject, pid_t pid,
                                   const struct cpu_state *state)
{
    struct transfer transfer = {pid, *state, .rest = *state};
    long done = state->result;
    if (done > 0)
        take_call(&transfer, subject);
    return advance(&transfer, (size_t)done)
               ? memcpy(xcalloc(1, sizeof transfer), &transfer, sizeof transfer)
               : NULL;
}

void transfer_resume(struct transfer *transfer)
{
    const struct iovec *piece = &transfer->pieces[transfer->next];
    if (transfer->base_argument >= 0)
        *argument(transfer, transfer->base_argument) = (uintptr_t)piece->iov_base;
    *argument(transfer, transfer->count_argument) = piece->iov_len;
    struct user_regs_struct again = cpu_call_again(&transfer->rest);
    cpu_exchange(PTRACE_SETREGSET, transfer->pid, NT_PRSTATUS, &again, sizeof again);
    ptrace(PTRACE_SYSCALL, transfer->pid, NULL, NULL);
}

bool transfer_has_ended(struct transfer *transfer, int *signal)
{
    int status = 0;
    pid_t changed = waitpid(transfer->pid, &status, WNOHANG | __WALL);
    if (changed <= 0 || !WIFSTOPPED(status))
        return changed != 0;
    if (WSTOPSIG(status) != CALL_STOP) {
        *signal = status >> 16 ? 0 : WSTOPSIG(status);
    } else if ((transfer->is_in_call = !transfer->is_in_call)) {
        ptrace(PTRACE_SYSCALL, transfer->pid, NULL, NULL);
        return false;
    } else {
        struct cpu_state after = {0};
        cpu_read(transfer->pid, NULL, &after);
        long done = after.result;
        transfer->whole.result += done > 0 ? done : 0;
        /* An error or a short count now is one that the whole call would have met. */
        if (done == (long)transfer->pieces[transfer->next].iov_len &&
            advance(transfer, (size_t)done)) {
            transfer_resume(transfer);
            return false;
        }
    }
    cpu_write(transfer->pid, &transfer->whole);
    return true;
}
