/* corners WAY:
 * - aligned: has 40 MiB of live blocks, each as large as its alignment, and all written to.
 * - closed: site_closed writes to a mapping of 40 MiB, and then makes it inaccessible.
 * - prctl, seccomp: has itself killed by that call if it uses mincore or getrusage. */
#include "../hazards/common.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { BLOCK_BYTES = 2 << 20, BLOCKS = 20, ALL_BYTES = BLOCKS * BLOCK_BYTES };

SITE void site_closed(void)
{
    void *memory =
        mmap(NULL, ALL_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memset(memory, 1, ALL_BYTES), ALL_BYTES, PROT_NONE) == 0);
}

static void enter_sandbox(const char *way)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mincore, 1, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK((strcmp(way, "prctl") == 0
               ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
               : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter)) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "aligned") == 0)
        REPEAT (BLOCKS)
            keep(memset(keep(aligned_alloc(BLOCK_BYTES, BLOCK_BYTES)), 1, BLOCK_BYTES));
    else if (strcmp(argv[1], "closed") == 0)
        site_closed();
    else
        enter_sandbox(argv[1]);
    return 0;
}
