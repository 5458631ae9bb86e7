#include "unwind/python_build.h"

#include "stream/live_file.h"
#include "sys/lookup.h"
#include "sys/options.h"

enum {
    TYPE_BASIC_SIZE = 32,
    TYPE_ITEM_SIZE = 40,
    FINAL_RELEASE = 0xf,
    FIRST_SAFE_VERSION = 0x030b0100
};

PER_IMAGE struct python_build python_build;

/* A build without the GIL, or one that traces references, has larger objects. 3.11.0 leaves a frame
 * on the stack while it frees that frame's code. */
static const struct hl_python_layout *layout_of(const unsigned long *version, const char *code_type)
{
    if (!version || !code_type || *version >> 24 != 3 || (*version >> 4 & 0xf) != FINAL_RELEASE ||
        *version < FIRST_SAFE_VERSION)
        return NULL;
    const struct hl_python_layout *layout = hl_python_layout(*version >> 16 & 0xff);
    return layout && *(const size_t *)(code_type + TYPE_BASIC_SIZE) == layout->code_instructions &&
                   *(const size_t *)(code_type + TYPE_ITEM_SIZE) == HL_PYTHON_CODE_UNIT_BYTES
               ? layout
               : NULL;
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
    const struct hl_python_layout *layout =
        layout_of(lookup_in(link_map, "Py_Version"), found.code_type);
    if (!layout || !found.thread_state || !found.is_finalizing) {
        refused_module = module->id;
        __atomic_or_fetch(&live_header->summary.notes, HL_NOTE_UNKNOWN_PYTHON, __ATOMIC_RELAXED);
        return;
    }
    found.layout = *layout;
    python_build = found;
    STORE(python_build.end, module->end);
    live_header->layout.python_code_type = (uintptr_t)found.code_type;
    live_header->layout.python_minor_version = layout->minor_version;
}

void python_build_forget(const struct module *module)
{
    if (module->start == python_build.start)
        STORE(python_build.end, 0);
}
