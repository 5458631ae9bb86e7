#include "symbols/dwarf_problem.h"

#include "symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>

enum { COMPRESSED_BY_ZSTD = 2 }; /* not in older headers */

static char *why_unopened(Elf *elf)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    if (gelf_getchdr(elf_section_named(elf, ".debug_info", &header), &compression) &&
        compression.ch_type == COMPRESSED_BY_ZSTD)
        return xstrdup(
            "has debug information compressed with zstd, which this libdw cannot read, so "
            "it has no lines: run `objcopy --compress-debug-sections=zlib` on it");
    return xstrdup(
        elf_section_named(elf, ".gnu_debugaltlink", &header)
            ? "shares debug information through dwz with a file that is of another "
              "build, so it has no lines: install the debug package of this build"
            : "has debug information that is damaged, so it has no lines: build it again");
}

static char *why_unsplit(Dwarf_Die *skeleton, const char *binary_path)
{
    char *package = xasprintf("%s.dwp", binary_path);
    bool is_packaged = access(package, F_OK) == 0;
    free(package);
    if (is_packaged)
        return xstrdup("has its debug information in a .dwp file, which this libdw cannot read, so "
                       "inlined functions are not shown: keep the .dwo files, or build without "
                       "-gsplit-dwarf");
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
                             ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
    return xasprintf(
        "has debug information in %s, which is missing or of another build, so inlined "
        "functions are not shown: put the .dwo files back",
        name ?: "a .dwo file");
}

char *dwarf_problem(Elf *elf, const struct dwarf_index *index, const char *binary_path)
{
    Dwarf *dwarf = index ? dwarf_index_handle(index) : NULL;
    Dwarf_CU *unit = NULL;
    if (!dwarf || dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL) != 0)
        return why_unopened(elf);
    GElf_Shdr header;
    if (elf_section_named(elf, ".debug_sup", &header) && !dwarf_getalt(dwarf))
        return xstrdup("shares debug information through `dwz -5`, which this libdw cannot follow, "
                       "so inlined functions may lack names: run dwz without -5");
    const char *shared = NULL;
    const void *build_id = NULL;
    if (dwelf_dwarf_gnu_debugaltlink(dwarf, &shared, &build_id) > 0 && !dwarf_getalt(dwarf))
        return xasprintf("shares debug information through dwz with %s, which is missing, so "
                         "inlined functions may lack names: put that file back",
                         shared);
    Dwarf_Die root, partner;
    uint8_t type = 0;
    for (unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, &partner) == 0;)
        if (type == DW_UT_skeleton && !partner.addr)
            return why_unsplit(&root, binary_path);
    return NULL;
}
