#include "unwind/python_code.h"

#include "sys/generation.h"
#include "sys/kernel.h"
#include "sys/map.h"
#include "sys/recorder_lock.h"
#include "unwind/frame_record.h"
#include "unwind/python_build.h"

#include <string.h>

enum { TYPE_DEALLOC = 48, CURSORS = 8 };

/* A place in a line table. A module's body is read once from start to end, not once for each line.
 */
struct line_cursor {
    uint64_t identity;
    struct hl_python_cursor place;
};

PER_IMAGE uint64_t python_code_era;
/* An identity is a hash of a code object's names and lines, so code that is compiled again and
 * again takes no more room. */
static PER_IMAGE struct map identities, frames_by_instruction, frames_by_line;
static PER_IMAGE struct line_cursor cursors[CURSORS];
static void (*free_code)(void *code);

/* Nothing else tells that a code object's address is about to be reused. Since it takes the lock,
 * it also keeps an interpreter that is finalizing from freeing names while a daemon thread reads
 * them. */
static void forget_and_free_code(void *code)
{
    if (generation_has_started() && !recording_has_failed()) {
        uint64_t mask = signals_block();
        if (recorder_lock()) {
            if (map_find(&identities, (uintptr_t)code)) {
                map_set(&identities, (uintptr_t)code, 0);
                ADD(python_code_era, 1);
            }
            recorder_unlock();
        }
        signals_restore(mask);
    }
    free_code(code);
}

static void watch_for_frees(void)
{
    void (**dealloc)(void *) = (void *)(python_build.code_type + TYPE_DEALLOC);
    static const void *watched_type;
    if (watched_type && watched_type == python_build.code_type && *dealloc != free_code)
        return;
    watched_type = python_build.code_type;
    free_code = *dealloc;
    STORE(*dealloc, forget_and_free_code);
}

/* The interpreter may have been unloaded since the image was closed, and its place reused. */
void python_code_stop_watching(void)
{
    void (**dealloc)(void *) = (void *)(python_build.code_type + TYPE_DEALLOC);
    if (LOAD(python_build.end) && address_is_readable((uintptr_t)dealloc) &&
        LOAD(*dealloc) == forget_and_free_code)
        COMPARE_AND_SET(*dealloc, forget_and_free_code, free_code);
}

static size_t length_of(const char *object)
{
    return *(const size_t *)(object + HL_PYTHON_OBJECT_LENGTH);
}

static void read_string(const char *string, char out[HL_MAX_TEXT_BYTES])
{
    struct hl_python_text text = hl_python_text(&python_build.layout, string);
    hl_python_to_utf8(text.is_elsewhere ? python_pointer(string, text.offset)
                                        : string + text.offset,
                      text.width, length_of(string), out);
}

static uint64_t line_at(const char *code, uint64_t identity, size_t offset)
{
    const char *bytes = python_pointer(code, HL_PYTHON_CODE_LINE_TABLE);
    struct line_cursor *cursor = &cursors[identity % CURSORS];
    if (cursor->identity != identity || cursor->place.offset > offset)
        *cursor = (struct line_cursor){
            identity, {.line = *(const int *)(code + python_build.layout.code_first_line)}};
    return hl_python_line(&cursor->place, (const uint8_t *)bytes + HL_PYTHON_BYTES_DATA,
                          length_of(bytes), offset);
}

static uint64_t hash_with_number(uint64_t hash, uint64_t number)
{
    return (hash ^ hash_word(number)) ?: 1;
}

static uint64_t identify(const char *code, uint64_t names_hash)
{
    uint64_t identity = map_find(&identities, (uintptr_t)code);
    if (identity)
        return identity;
    const char *lines = python_pointer(code, HL_PYTHON_CODE_LINE_TABLE);
    identity = hash_bytes(names_hash, code + python_build.layout.code_first_line, sizeof(int));
    identity = hash_bytes(identity, lines + HL_PYTHON_BYTES_DATA, length_of(lines));
    watch_for_frees();
    return map_set(&identities, (uintptr_t)code, identity) ? identity : 0;
}

static uint64_t learn_frame(const char *code, size_t offset)
{
    static char name[HL_MAX_TEXT_BYTES], file[HL_MAX_TEXT_BYTES];
    read_string(python_pointer(code, HL_PYTHON_CODE_QUALIFIED_NAME), name);
    read_string(python_pointer(code, HL_PYTHON_CODE_FILE), file);
    uint64_t names_hash = hash_bytes(hash_bytes(0, name, strlen(name) + 1), file, strlen(file));
    uint64_t identity = identify(code, names_hash), line = line_at(code, identity, offset);
    uint64_t line_key = hash_with_number(names_hash, line);
    uint64_t frame =
        map_find(&frames_by_line, line_key)
            ?: frame_record_put(&(struct frame_fields){
                   .address = HL_FRAME_PYTHON, .symbol = name, .file = file, .line = line});
    if (frame && !(identity && map_set(&frames_by_line, line_key, frame) &&
                   map_set(&frames_by_instruction, hash_with_number(identity, offset), frame)))
        recording_fail_with(ENOMEM);
    return frame;
}

static bool find_frame(const char *code, size_t offset, uint32_t *frame)
{
    uint64_t identity = map_find(&identities, (uintptr_t)code);
    if (identity &&
        (*frame = (uint32_t)map_find(&frames_by_instruction, hash_with_number(identity, offset))))
        return true;
    if (!recorder_lock())
        return false;
    bool is_too_late = python_build.is_finalizing();
    *frame = is_too_late ? 0 : (uint32_t)learn_frame(code, offset);
    recorder_unlock();
    return *frame || is_too_late;
}

/* Code that has not begun is learnt too, or its freeing would go unnoticed. */
bool python_code_frame(const char *code, const char *instruction, uint32_t *frame)
{
    const struct hl_python_layout *layout = &python_build.layout;
    *frame = 0;
    if (python_pointer(code, HL_PYTHON_OBJECT_TYPE) != python_build.code_type)
        return true;
    ptrdiff_t offset = instruction - code - layout->code_instructions;
    return offset >= (ptrdiff_t)HL_PYTHON_CODE_UNIT_BYTES *
                         *(const int *)(code + layout->code_first_traceable)
               ? find_frame(code, (size_t)offset, frame)
               : find_frame(code, 0, &(uint32_t){0});
}
