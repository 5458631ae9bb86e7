// libraries KIND: one wait in Abseil or GLib. See pair.h.
#include "pair.h"

#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

// As glib.h has them.
extern "C" void g_mutex_lock(void *), g_mutex_unlock(void *), *g_async_queue_new(),
    g_async_queue_push(void *, void *), *g_async_queue_pop(void *);

void *glib_mutex;

int main(int, char **argv)
{
    std::string kind = argv[1];
    absl::Mutex mutex;
    absl::Notification done;
    void *queue = g_async_queue_new();
    if (kind == "absl_mutex")
        contend([&] { mutex.Lock(); }, [&] { mutex.Unlock(); });
    else if (kind == "absl_notification")
        signal_late([&] { done.Notify(); }, [&] { done.WaitForNotification(); });
    else if (kind == "glib_mutex")
        contend([] { g_mutex_lock(&glib_mutex); }, [] { g_mutex_unlock(&glib_mutex); });
    else
        signal_late([&] { g_async_queue_push(queue, queue); }, [&] { g_async_queue_pop(queue); });
}
