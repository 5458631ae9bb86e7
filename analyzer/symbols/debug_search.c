#include "symbols/debug_search.h"

#include "symbols/kept_files.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

struct debug_search {
    struct elf_file *file;
    struct text build_id;
    const char *link; /* the file name in the binary's .gnu_debuglink, or null */
    GElf_Word link_crc;
    char *binary_folder;
    const char *binary_name;
};

static bool belongs_to_binary(const struct debug_search *search, Elf *elf)
{
    if (search->build_id.length)
        return elf_has_build_id(elf, search->build_id);
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == search->link_crc;
}

/* Frees the path, which may be null. */
static bool try_path(const struct debug_search *search, char *path)
{
    struct stat status;
    GElf_Shdr header;
    struct elf_file *file = search->file;
    bool found =
        path && elf_open(file, path, &status) && belongs_to_binary(search, file->elf) &&
        (elf_section_of_type(file->elf, SHT_SYMTAB, &header) || elf_debug_info_bytes(file->elf));
    if (!found)
        elf_close(file);
    free(path);
    return found;
}

char *debug_file_path(const char *folder, struct text build_id)
{
    char *hex = build_id_to_hex(build_id);
    char *path = xasprintf("%s/.build-id/%.2s/%s.debug", folder, hex, hex + strnlen(hex, 2));
    free(hex);
    return path;
}

static bool try_debug_folder(const struct debug_search *search, const char *folder)
{
    bool found = search->build_id.length &&
                 (try_path(search, debug_file_path(folder, search->build_id)) ||
                  /* The build from before it was stripped. */
                  try_path(search, xasprintf("%s%s/%s", folder, search->binary_folder,
                                             search->binary_name)) ||
                  try_path(search, xasprintf("%s/%s", folder, search->binary_name)));
    if (found || !search->link)
        return found;
    return try_path(search, xasprintf("%s%s/%s", folder, search->binary_folder, search->link)) ||
           try_path(search, xasprintf("%s/%s", folder, search->link));
}

bool debug_file_open(struct elf_file *file, const struct file_search *places,
                     const struct module_record *module, Elf *binary)
{
    const char *path = module->path.bytes, *slash = strrchr(path, '/');
    struct debug_search search = {.file = file,
                                  .build_id = module->build_id,
                                  .binary_folder = xstrndup(path, slash ? slash - path : 0),
                                  .binary_name = path_base_name(path)};
    if (binary)
        search.link = dwelf_elf_gnu_debuglink(binary, &search.link_crc);

    bool found = false;
    for (const char *const *folder = debug_folders(); *folder && !found; folder++)
        found = try_debug_folder(&search, *folder);
    found =
        found || try_debug_folder(&search, SYSTEM_DEBUG_FOLDER) ||
        (places->kept && try_path(&search, kept_files_path(places->kept, module, KEPT_DEBUG_FILE)));
    if (!found && search.link)
        found = try_path(&search, xasprintf("%s/%s", search.binary_folder, search.link)) ||
                try_path(&search, xasprintf("%s/.debug/%s", search.binary_folder, search.link));
    free(search.binary_folder);
    return found;
}
