/* The start, the name and the cancellation of a thread. */
#include "hooks/hook.h"
#include "record/image.h"
#include "record/thread_list.h"
#include "record/waits.h"
#include "sys/memory.h"
#include "sys/pool.h"

struct start {
    void *(*routine)(void *);
    void *argument;
    struct thread *reserved;
    uint64_t image; /* that it belongs to */
};

static struct pool starts;

static struct thread *reserved_by(const struct start *start)
{
    return start->image == generation_image() ? start->reserved : NULL;
}

/* The argument may be the only pointer to a block, so these lie where a leak check looks. */
static struct start *take_start(void)
{
    return pool_take_given(&starts) ?: pool_take_from_page(&starts, memory_map_plain(PAGE_BYTES));
}

static void give_start(struct start *start)
{
    start->argument = NULL;
    pool_give(&starts, start);
}

static void *begin(void *cell)
{
    struct start start = *(struct start *)cell;
    give_start(cell);
    thread_begin(HOOK_FRAME(), reserved_by(&start));
    return start.routine(start.argument);
}

HOOK int hook_pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument)
{
    struct thread *creator = thread_enter(HOOK_FRAME());
    struct start *start = creator ? take_start() : NULL;
    if (start)
        *start = (struct start){routine, argument, thread_list_reserve(), thread_image()};
    if (creator)
        thread_leave(creator);
    if (!start)
        return REAL(pthread_create)(handle, attributes, routine, argument);
    int error = real.pthread_create(handle, attributes, begin, start);
    if (error && (creator = thread_enter(HOOK_FRAME()))) {
        thread_list_give_back(reserved_by(start));
        give_start(start);
        thread_leave(creator);
    }
    return error;
}

/* A thread that is named by another may have no later event at which to notice. */
HOOK int hook_pthread_setname_np(pthread_t handle, const char *name)
{
    int error = REAL(pthread_setname_np)(handle, name);
    struct thread *thread = error ? NULL : thread_enter(HOOK_FRAME());
    if (thread) {
        thread_list_rename(thread, handle, name);
        thread_leave(thread);
    }
    return error;
}

HOOK int hook_pthread_cancel(pthread_t handle)
{
    waits_note_cancellation(handle);
    return REAL(pthread_cancel)(handle);
}

/* Such a task may not call malloc or pthreads, but it may well use a futex. */
HOOK int hook_clone(int (*routine)(void *), void *stack, int flags, void *argument,
                    pid_t *parent_tid, void *storage, pid_t *child_tid)
{
    if ((flags & (CLONE_VM | CLONE_SETTLS | CLONE_VFORK)) == CLONE_VM && !local.is_shared) {
        image_add_note(HL_NOTE_BARE_CLONE);
        local.is_shared = true;
    }
    return REAL(clone)(routine, stack, flags, argument, parent_tid, storage, child_tid);
}

EXPORT_AS(hook_clone, clone);
EXPORT(pthread_cancel);
EXPORT(pthread_create);
EXPORT(pthread_setname_np);
