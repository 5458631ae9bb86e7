/* without CALL VALUE COMMAND...: runs the command as on a system that lacks something. CALL is
 * madvise, which then refuses the advice VALUE; or flock, mremap, perf_event_open, get_robust_list
 * or set_robust_list, which then fail with the errno VALUE. */
#include "../hazards/common.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

int main(int argc, char **argv)
{
    CHECK(argc > 3);
    int is_advice = !strcmp(argv[1], "madvise");
    unsigned value = (unsigned)strtoul(argv[2], NULL, 10);
    unsigned call = is_advice                    ? SYS_madvise
                    : !strcmp(argv[1], "flock")  ? SYS_flock
                    : !strcmp(argv[1], "mremap") ? SYS_mremap
                    : argv[1][0] == 'p'          ? SYS_perf_event_open
                    : argv[1][0] == 'g'          ? SYS_get_robust_list
                                                 : SYS_set_robust_list;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ, value, 0, is_advice),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | (is_advice ? EINVAL : value)),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    return execvp(argv[3], argv + 3);
}
