#include "unwind/python_build.h"

#include "stream/live_file.h"
#include "sys/lookup.h"
#include "sys/options.h"

enum { TYPE_BASIC_SIZE = 32, TYPE_ITEM_SIZE = 40, CODE_UNIT_BYTES = 2, FINAL_RELEASE = 0xf };
enum { FIRST_SAFE_VERSION = 0x030b0100 };

PER_IMAGE struct python_build python_build;

static const struct python_layout layouts[] = {
    {.minor_version = 11,
     .state_top = 56,
     .cframe_frame = 8,
     .frame_code = 32,
     .frame_previous = 48,
     .code_first_line = 72,
     .code_first_traceable = 168,
     .code_instructions = 184,
     .ascii_data = 48,
     .unicode_data = 72},
    {.minor_version = 12,
     .state_top = 56,
     .cframe_frame = 0,
     .frame_code = 0,
     .frame_previous = 8,
     .code_first_line = 68,
     .code_first_traceable = 176,
     .code_instructions = 192,
     .ascii_data = 40,
     .unicode_data = 56},
    {.minor_version = 13,
     .state_top = 72,
     .frame_code = 0,
     .frame_previous = 8,
     .code_first_line = 68,
     .code_first_traceable = 184,
     .code_instructions = 200,
     .ascii_data = 40,
     .unicode_data = 56},
};

/* A build without the GIL, or one that traces references, has larger objects. 3.11.0 leaves a frame
 * on the stack while it frees that frame's code. */
static const struct python_layout *layout_of(const unsigned long *version, const char *code_type)
{
    if (!version || !code_type || *version >> 24 != 3 || (*version >> 4 & 0xf) != FINAL_RELEASE ||
        *version < FIRST_SAFE_VERSION)
        return NULL;
    for (const struct python_layout *layout = layouts; layout < layouts + COUNT_OF(layouts);
         layout++)
        if (layout->minor_version == (*version >> 16 & 0xff) &&
            *(const size_t *)(code_type + TYPE_BASIC_SIZE) == layout->code_instructions &&
            *(const size_t *)(code_type + TYPE_ITEM_SIZE) == CODE_UNIT_BYTES)
            return layout;
    return NULL;
}

void python_build_adopt(const struct link_map *link_map, const struct module *module)
{
    static PER_IMAGE uint32_t refused_module;
    if (options.native || python_build.end || refused_module == module->id)
        return;
    /* A program that refers to the type has the copy that counts. */
    struct python_build found = {.start = module->start,
                                 .thread_state =
                                     lookup_in(link_map, "PyGILState_GetThisThreadState"),
                                 .is_finalizing = lookup_in(link_map, "Py_IsFinalizing")
                                                      ?: lookup_in(link_map, "_Py_IsFinalizing"),
                                 .code_type = lookup_in(module_of_program(), "PyCode_Type")
                                                  ?: lookup_in(link_map, "PyCode_Type")};
    const struct python_layout *layout =
        layout_of(lookup_in(link_map, "Py_Version"), found.code_type);
    if (!layout || !found.thread_state || !found.is_finalizing) {
        refused_module = module->id;
        __atomic_or_fetch(&live_header->summary.notes, HL_NOTE_UNKNOWN_PYTHON, __ATOMIC_RELAXED);
        return;
    }
    found.layout = *layout;
    python_build = found;
    STORE(python_build.end, module->end);
}

void python_build_forget(const struct module *module)
{
    if (module->start == python_build.start)
        STORE(python_build.end, 0);
}
