/* Start, fork, exit, and the calls after which the capture's files may be out of reach. */
#include "hooks/lifecycle.h"

#include "hooks/hook.h"
#include "hooks/inherit.h"
#include "record/image.h"
#include "record/inspection.h"
#include "stream/stream.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/lookup.h"
#include "sys/recorder_lock.h"
#include "unwind/module_list.h"

#include <sys/single_threaded.h>

static struct thread *enter(hook_frame frame)
{
    return image_is_own_process() ? thread_enter(frame) : NULL;
}

/* A child gets its files at once, while it still has its parent's rights. */
static void start_image(void)
{
    struct thread *thread = enter(HOOK_FRAME());
    if (thread)
        thread_leave(thread);
}

/* The registers are for a leak check. */
#define END_BY_EXIT(status)                                                                        \
    do {                                                                                           \
        __builtin_unwind_init();                                                                   \
        image_end(HL_ENDING_EXIT, status, HOOK_FRAME());                                           \
    } while (0)

/* A preloaded recorder registers it before the program's handlers, so it runs after them. */
static void note_exit(int status, void *unused)
{
    (void)unused;
    END_BY_EXIT(status);
    KEEP_FRAME();
}

static int quick_exit_status;

static void note_quick_exit(void)
{
    note_exit(quick_exit_status, NULL);
}

void lifecycle_watch_exit(void)
{
    static bool is_watching;
    if (EXCHANGE(is_watching, true))
        return;
    on_exit(note_exit, NULL);
    at_quick_exit(note_quick_exit);
}

__attribute__((constructor)) static void start_program(void)
{
    image_note_constructed();
    loaded_late = !real.resolved && lookup_libc_is_first();
    if (loaded_late)
        return;
    start_image();
    inherit_init();
    if (image_has_capture()) {
        pthread_atfork(NULL, NULL, start_image);
        lifecycle_watch_exit();
    }
}

HOOK void hook__exit(int status)
{
    __auto_type real_exit = REAL(_exit);
    END_BY_EXIT(status);
    real_exit(status);
    __builtin_unreachable();
}

HOOK int hook_prctl(int option, long a, long b, long c, long d)
{
    if (option == PR_SET_SECCOMP)
        inspection_note(HL_LAYOUT_SANDBOXED);
    return REAL(prctl)(option, a, b, c, d);
}

/* The older one also runs thread-local destructors. */
HOOK void hook_old_quick_exit(int status)
{
    REAL(old_quick_exit)(quick_exit_status = status);
}

HOOK void hook_quick_exit(int status)
{
    REAL(quick_exit)(quick_exit_status = status);
}

/* The parent leaves by glibc's own _exit, and comes back here only if it could not fork. */
HOOK int hook_daemon(int keeps_folder, int keeps_streams)
{
    long parent = SYSCALL(getpid);
    __auto_type real_daemon = REAL(daemon);
    END_BY_EXIT(0);
    int result = real_daemon(keeps_folder, keeps_streams);
    if (SYSCALL(getpid) == parent)
        image_end(HL_ENDING_NONE, 0, HOOK_FRAME());
    return result;
}

static void reserve_ahead(void)
{
    struct thread *thread = enter(HOOK_FRAME());
    if (!thread)
        return;
    if (recorder_lock()) {
        stream_reserve_ahead();
        module_list_leave_view();
        recorder_unlock();
    }
    thread_leave(thread);
}

/* Only root can lose its access this way. */
static void before_changing_user(void)
{
    if (geteuid() == 0)
        reserve_ahead();
}

HOOK int hook_setuid(uid_t user)
{
    before_changing_user();
    return REAL(setuid)(user);
}

HOOK int hook_seteuid(uid_t user)
{
    before_changing_user();
    return REAL(seteuid)(user);
}

HOOK int hook_setreuid(uid_t user, uid_t effective)
{
    before_changing_user();
    return REAL(setreuid)(user, effective);
}

HOOK int hook_setresuid(uid_t user, uid_t effective, uid_t saved)
{
    before_changing_user();
    return REAL(setresuid)(user, effective, saved);
}

HOOK int hook_chroot(const char *path)
{
    reserve_ahead();
    return REAL(chroot)(path);
}

/* Joining a time namespace, which only a lone thread may do, moves the clocks at once. */
HOOK int hook_setns(int descriptor, int type)
{
    reserve_ahead();
    int result = REAL(setns)(descriptor, type);
    if (result == 0 && __libc_single_threaded && image_is_own_process())
        clock_read_offsets();
    return result;
}

/* AddressSanitizer refuses to run behind a preloaded library unless told that this is meant. */
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

EXPORT_AS(hook__exit, _exit);
EXPORT(daemon);
EXPORT(setuid);
EXPORT(seteuid);
EXPORT(setreuid);
EXPORT(setresuid);
EXPORT(chroot);
EXPORT(setns);
EXPORT_AS(hook_prctl, prctl);
EXPORT_AS(hook__exit, _Exit);
EXPORT_VERSIONS(quick_exit);
