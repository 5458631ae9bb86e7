#include "stream/live_file.h"

#include "stream/capture.h"
#include "stream/given_files.h"
#include "stream/presence.h"
#include "sys/generation.h"
#include "sys/memory.h"

#include <errno.h>

enum { FIRST_WINDOW_BYTES = 256 * KIB };

PER_IMAGE struct hl_live_header *live_header;
static PER_IMAGE struct mapped_file file;

int live_file_create(const char *path, uint32_t serial)
{
    int error = path ? mapped_file_create(&file, path, FIRST_WINDOW_BYTES, true)
                     : mapped_file_adopt(&file, given_file(HL_GIVEN_LIVE), FIRST_WINDOW_BYTES,
                                         &control->given_live_bytes);
    if (error || (error = mapping_reserve(file.window, PAGE_BYTES)))
        return error;
    live_header = mapped_file_at(&file, 0);
    live_header->version = HL_FORMAT_VERSION;
    live_header->serial = serial;
    live_header->trace_end = sizeof(struct hl_file_header);
    live_header->areas_end = HL_LIVE_FIRST_AREA;
    presence_start(&live_header->presence, path);
    return 0;
}

void *live_file_add_area(enum hl_area_type type, uint32_t bytes, uint32_t reserved_bytes)
{
    uint64_t start = live_header->areas_end;
    int error = mapped_file_move_window(&file, start, start + bytes, true);
    if (error || (error = mapping_reserve(mapped_file_at(&file, start), reserved_bytes))) {
        recording_fail_with(error);
        return NULL;
    }
    memory_note_resident(reserved_bytes);
    struct hl_area *area = mapped_file_at(&file, start);
    *area = (struct hl_area){type, bytes};
    STORE(live_header->areas_end, start + bytes);
    return area;
}

void live_file_set_spare(uint64_t spare_bytes)
{
    mapped_file_resize(&file, round_up(live_header->areas_end + spare_bytes, PAGE_BYTES));
}

void recording_fail(enum hl_failure failure, int error)
{
    if (live_header && COMPARE_AND_SET(live_header->summary.failure, HL_FAILURE_NONE, failure)) {
        live_header->summary.failure_errno = (uint64_t)error;
        live_header->recording = false;
    }
    capture_note_failure(failure, error);
    generation_announce_change();
}

void recording_fail_with(int error)
{
    recording_fail(error == EFBIG    ? HL_FAILURE_FILE_LIMIT
                   : error == ENOMEM ? HL_FAILURE_MEMORY
                   : error == ENODEV ? HL_FAILURE_MAPPING
                                     : HL_FAILURE_DISK,
                   error);
}
