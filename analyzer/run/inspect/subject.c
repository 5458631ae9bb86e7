#include "run/inspect/subject.h"

#include "base/clock.h"
#include "base/file_io.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUSY_NS = 150000, GIVE_WAY_US = 100 };

static int open_part(const struct subject *subject, const char *name)
{
    char *path = xasprintf("%s/%s", subject->place.folder, name);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    return descriptor;
}

static struct hl_live_header *map_header(int folder, const struct image_name *image)
{
    int live = folder_open_image(folder, image->pid, image->serial, HL_LIVE_SUFFIX, O_RDWR);
    void *header = live >= 0 && file_size(live) >= HL_LIVE_FIRST_AREA
                       ? mmap(NULL, HL_LIVE_FIRST_AREA, PROT_READ | PROT_WRITE, MAP_SHARED, live, 0)
                       : MAP_FAILED;
    close_if_open(live);
    return header == MAP_FAILED ? NULL : header;
}

bool subject_open_memory(struct subject *subject)
{
    subject->page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    subject->memory = open_part(subject, "mem");
    return subject->memory >= 0;
}

static enum hl_check_outcome open_process(struct subject *subject, struct image_name *image)
{
    struct process_id id = live_header_process(subject->header, image->pid);
    enum process_search search = live_header_is_local(subject->header)
                                     ? proc_find(&id, &subject->place)
                                     : PROCESS_OUT_OF_SIGHT;
    if (search == PROCESS_OUT_OF_SIGHT)
        return HL_CHECK_OUT_OF_SIGHT;
    if (search == PROCESS_GONE || !proc_living_folder(&subject->place))
        return HL_CHECK_ENDED;
    image->proc_entry = subject->place.entry;
    if (!subject_open_memory(subject) || (subject->pagemap = open_part(subject, "pagemap")) < 0)
        return HL_CHECK_FORBIDDEN;
    return HL_CHECK_DONE;
}

enum hl_check_outcome subject_open(struct subject *subject, int folder, struct image_name *image)
{
    *subject = (struct subject){.header = map_header(folder, image),
                                .place.entry = image->proc_entry,
                                .memory = -1,
                                .pagemap = -1,
                                .page_bytes = (uint64_t)sysconf(_SC_PAGESIZE)};
    const struct hl_live_header *header = subject->header;
    if (!header || !header->magic[0])
        return HL_CHECK_ENDED;
    enum hl_check_outcome outcome = HL_CHECK_NOT_RECORDING;
    if (header->version != HL_FORMAT_VERSION || header->layout.version != HL_LAYOUT_VERSION)
        outcome = HL_CHECK_OTHER_VERSION;
    else if (!header->summary.failure)
        outcome = open_process(subject, image);
    /* Last, since after an exec the files would be another image's. */
    return image_state_of(folder, image->pid, image->serial, NULL) == IMAGE_ENDED ? HL_CHECK_ENDED
                                                                                  : outcome;
}

void subject_close(struct subject *subject)
{
    if (subject->header)
        munmap(subject->header, HL_LIVE_FIRST_AREA);
    close_if_open(subject->memory);
    close_if_open(subject->pagemap);
    subject->memory = subject->pagemap = -1;
}

void subject_give_way(const struct subject *subject)
{
    static __thread uint64_t busy_since_ns;
    if (subject->is_still || clock_monotonic_ns() - busy_since_ns < BUSY_NS)
        return;
    usleep(GIVE_WAY_US);
    busy_since_ns = clock_monotonic_ns();
}

bool subject_read(const struct subject *subject, uint64_t address, void *out, size_t bytes)
{
    subject_give_way(subject);
    return read_at(subject->memory, out, bytes, address);
}

uint64_t subject_status_bytes(const struct subject *subject, const char *label)
{
    uint64_t kib = 0;
    proc_status_number(subject->place.status, label, &kib);
    return kib * 1024;
}

bool subject_answer(const struct subject *subject, enum hl_request from, enum hl_request to)
{
    uint32_t *request = subject->header ? &subject->header->layout.request : NULL;
    if (!request || !__sync_bool_compare_and_swap(request, from, to))
        return false;
    if (to == HL_REQUEST_DONE)
        syscall(SYS_futex, request, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    return true;
}
