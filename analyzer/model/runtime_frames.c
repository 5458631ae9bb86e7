#include "model/runtime_frames.h"

#include "base/patterns.h"

#include <fnmatch.h>

#define PARKS(name) FRAME_NAMES_BY_CALLER, name
#define GIL FRAME_ON_CONDITION | FRAME_IS_CALLER, "GIL"

/* The first row that matches a function is its row. */
static const struct runtime_frame table[] = {
    /* clang-format off */
    /* Rust. A channel has a mutex inside, and a wait for that is the channel's. */
    {"std::sys*::lock_contended", MEANS_LOCK, .traits = FRAME_YIELDS},
    {"std::sys*::read_contended", .meaning = MEANS_LOCK},
    {"std::sys*::write_contended", .meaning = MEANS_LOCK},
    {"std::sys*::Once*::call", .meaning = MEANS_LOCK},
    {"std::sys*::Once*::wait", .meaning = MEANS_LOCK},
    {"std::sync::*Barrier*::wait", .meaning = MEANS_OTHER},
    {"std::sync::mp[sm]c::*", .meaning = MEANS_IDLE},
    {"std::*Condvar*::wait*", MEANS_IDLE, .traits = FRAME_YIELDS},
    {"std::*::park", MEANS_IDLE, .traits = FRAME_YIELDS},
    {"std::*::park_timeout", MEANS_IDLE, .traits = FRAME_YIELDS},
    {"std::thread::scope*::scope", MEANS_IDLE, .traits = FRAME_YIELDS},
    {"parking_lot::raw_mutex::RawMutex*::lock_slow", MEANS_LOCK, PARKS("Mutex")},
    {"parking_lot::raw_rwlock::RawRwLock*::*_slow", MEANS_LOCK, PARKS("RwLock")},
    {"parking_lot::raw_rwlock::RawRwLock*::wait_for_readers", MEANS_LOCK, PARKS("RwLock")},
    {"parking_lot::once::Once*::call_once_slow", MEANS_LOCK, PARKS("Once")},
    {"parking_lot::condvar::Condvar*::wait*", .meaning = MEANS_IDLE},
    {"parking_lot*", .meaning = MEANS_NOTHING},
    {"lock_api::*", .meaning = MEANS_NOTHING},

    /* C++. Atomics, latches, barriers and semaphores could be either, and need no row. */
    {"__cxa_guard_acquire", .meaning = MEANS_LOCK},
    {"std::__atomic_futex_unsigned_base::_M_futex_wait_until*", .meaning = MEANS_IDLE},

    /* Abseil */
    {"absl::*Mutex::Trans", MEANS_LOCK, PARKS("absl::Mutex")},
    {"absl::*Mutex::Await*", .meaning = MEANS_IDLE},
    {"absl::*Mutex::*LockWhen*", .meaning = MEANS_IDLE},
    {"absl::*Mutex::Block", MEANS_LOCK, FRAME_YIELDS | PARKS("absl::Mutex")},
    {"absl::*CondVar::Wait*", .meaning = MEANS_IDLE},
    {"absl::*Notification::Wait*", .meaning = MEANS_IDLE},
    {"absl::*BlockingCounter::Wait", .meaning = MEANS_OTHER},
    {"absl::*Barrier::Block", .meaning = MEANS_OTHER},
    {"absl::*SpinLock::SlowLock", .meaning = MEANS_LOCK},
    {"absl::*SpinLockWait", .meaning = MEANS_LOCK},
    {"absl::*Mutex::*", .meaning = MEANS_NOTHING},
    {"absl::*synchronization_internal::*", .meaning = MEANS_NOTHING},
    {"AbslInternal*", .meaning = MEANS_NOTHING},

    /* GLib. Stripped, the one function without a name that waits there is its mutex's. */
    {"g_mutex_lock*", .meaning = MEANS_LOCK},
    {"g_bit_lock*", .meaning = MEANS_LOCK},
    {"g_pointer_bit_lock*", .meaning = MEANS_LOCK},
    {"g_futex_wait", .meaning = MEANS_NOTHING},
    {"g_cond_wait*", .meaning = MEANS_IDLE},
    {"libglib-2.0.so*+0x*", MEANS_LOCK, .traits = FRAME_ON_FUTEX | FRAME_IS_CALLER},

    /* MariaDB and InnoDB */
    {"srw_mutex_impl::wait*", .meaning = MEANS_LOCK},
    {"ssux_lock_impl::*wait", .meaning = MEANS_LOCK},
    {"group_commit_lock::acquire", MEANS_LOCK, PARKS("log write")},
    {"binary_semaphore::wait", .meaning = MEANS_NOTHING},
    {"lock_wait", MEANS_LOCK, FRAME_ON_CONDITION | PARKS("row lock")},
    {"MDL_wait::timed_wait", MEANS_LOCK, FRAME_ON_CONDITION | PARKS("metadata lock")},
    {"thr_multi_lock", MEANS_LOCK, FRAME_ON_CONDITION | PARKS("table lock")},
    {"psi_cond_*wait", .meaning = MEANS_NOTHING},
    /* Stripped, its futexes are still all locks, and a statement's waits are not for work. */
    {"mariadbd+0x*", MEANS_LOCK, .traits = FRAME_ON_FUTEX | FRAME_IS_CALLER},
    {"handler::*", MEANS_OTHER, .traits = FRAME_ON_CONDITION | FRAME_IS_CALLER},

    /* PostgreSQL */
    {"LWLockAcquire*", MEANS_LOCK, PARKS("LWLock")},
    {"LWLockWaitForVar", MEANS_LOCK, PARKS("LWLock")},
    {"PGSemaphoreLock", MEANS_LOCK, FRAME_YIELDS | PARKS("LWLock")},
    {"ProcSleep", MEANS_LOCK, PARKS("Lock")},
    {"WaitEventSetWait*", .meaning = MEANS_NOTHING},
    {"WaitLatch", .meaning = MEANS_NOTHING},
    {"WaitOnLock", .meaning = MEANS_NOTHING},
    {"LockAcquire*", .meaning = MEANS_NOTHING},
    {"LWLockRelease", .meaning = MEANS_NOTHING},
    {"PGSemaphoreUnlock", .meaning = MEANS_NOTHING},

    /* HotSpot. java.util.concurrent parks its locks and its queues alike. */
    {"ObjectMonitor::[Ee]nter*", MEANS_LOCK, 0, "Java monitor"},
    {"ObjectMonitor::[Rr]eenter*", MEANS_LOCK, 0, "Java monitor"},
    {"ObjectMonitor::wait", .meaning = MEANS_IDLE},
    {"Parker::park", .meaning = MEANS_OTHER},
    {"*PlatformEvent::*park*", .meaning = MEANS_NOTHING},
    {"libjvm.so+0x*", MEANS_OTHER, .traits = FRAME_IS_CALLER},

    /* CPython, whose only condition variables are the GIL's. Stripped, its callers name it. */
    {"take_gil", MEANS_LOCK, FRAME_ON_CONDITION, "GIL"},
    {"drop_gil", MEANS_LOCK, FRAME_ON_CONDITION, "GIL"},
    {"PyEval_*Thread", MEANS_LOCK, GIL},
    {"PyGILState_*", MEANS_LOCK, GIL},
    {"_PyThreadState_*tach", MEANS_LOCK, GIL},
    {"_Py_HandlePending", MEANS_LOCK, GIL},
    {"_PyEval_EvalFrameDefault", MEANS_LOCK, GIL},
    {"PyThread_release_lock", MEANS_THREAD_ENDS,
     .traits = FRAME_YIELDS | FRAME_IS_CALLER | FRAME_IF_ALONE},
    {"release_sentinel", MEANS_THREAD_ENDS, .traits = FRAME_IS_CALLER},
    {"PyThreadState_Clear", MEANS_THREAD_ENDS, .traits = FRAME_IS_CALLER},
    /* clang-format on */
};

/* By its first plain characters, which is far quicker than fnmatch. */
static bool may_match(const char *pattern, const char *name)
{
    if (*pattern == '*')
        return strchr(name, pattern[1]);
    while (*pattern && *pattern == *name)
        pattern++, name++;
    return !*pattern || *pattern == '*' || *pattern == '[';
}

const struct runtime_frame *runtime_frame_find(const char *function)
{
    char *plain = name_without_templates(function);
    const char *name = plain + (*plain == '<'); /* Rust's <Type>::method */
    const struct runtime_frame *found = NULL;
    for (const struct runtime_frame *row = table; !found && row < table + COUNT_OF(table); row++)
        if (may_match(row->pattern, name) && fnmatch(row->pattern, name, 0) == 0)
            found = row;
    free(plain);
    return found;
}
