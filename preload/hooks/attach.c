/* The way in for `heaplock attach`: see heaplock/format/attach.h. */
#include "hooks/lifecycle.h"
#include "record/image.h"
#include "record/redirect.h"
#include "record/thread_list.h"
#include "stream/given_files.h"
#include "sys/loaded.h"
#include "sys/text.h"

#include <string.h>

static uint64_t stopper; /* the token of the command that may release the image */

/* A forked child has its parent's hooks, but not its image. */
static bool has_image(void)
{
    generation_notice_fork();
    return LOAD(generation_page.starting);
}

/* A debugger would open that path, and get a descriptor of its own. */
static void forget_descriptor_path(void)
{
    static const char prefix[] = "/proc/thread-self/fd/", name[] = "libheaplock.so";
    if (strncmp(module_of_preload()->l_name, prefix, strlen(prefix)) == 0)
        memcpy(module_of_preload()->l_name, name, sizeof name);
}

static enum hl_attach_result start(const struct hl_attach_request *request)
{
    if (has_image())
        return HL_ATTACH_UNRELEASED;
    forget_descriptor_path();
    redirect_undo();
    stopper = 0;
    enum hl_attach_result result =
        given_files_open(request) ? image_attach(request) : HL_ATTACH_UNREACHABLE;
    given_files_close();
    if (result == HL_ATTACH_DONE)
        lifecycle_watch_exit();
    return result;
}

/* The request lies just below the thread's own frames, which may be those of a wait. */
static enum hl_attach_result stop(const struct hl_attach_request *request)
{
    thread_enter_slowly((hook_frame)request);
    generation_close();
    redirect_undo();
    stopper = request->token;
    return HL_ATTACH_DONE;
}

static long release(const struct hl_attach_request *request)
{
    if (!has_image())
        return HL_ATTACH_DONE;
    if (stopper != request->token)
        return HL_ATTACH_UNRELEASED;
    long busy_tid = thread_list_find_busy((uint32_t)request->jumped_tid);
    if (busy_tid)
        return HL_ATTACH_UNRELEASED | busy_tid << HL_ATTACH_BUSY_TID_SHIFT;
    image_release();
    return HL_ATTACH_DONE;
}

EXPORTED long heaplock_attach(const struct hl_attach_request *request)
{
    if (request->version != HL_ATTACH_VERSION || !loaded_late)
        return HL_ATTACH_OTHER_VERSION;
    if (has_image() && control_is_supervised(control_word()))
        return HL_ATTACH_TAKEN;
    return request->action == HL_ATTACH_START  ? start(request)
           : request->action == HL_ATTACH_STOP ? stop(request)
                                               : release(request);
}
