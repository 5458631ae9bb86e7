#include "symbols/elf_file.h"

#include "base/file_io.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdio.h>

enum { MOST_MINI_BYTES = 1 << 30 };

char *build_id_to_hex(struct text build_id)
{
    char *hex = xcalloc(build_id.length + 1, 2);
    for (size_t i = 0; i < build_id.length; i++)
        snprintf(hex + 2 * i, 3, "%02x", (unsigned char)build_id.bytes[i]);
    return hex;
}

struct text elf_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t length = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return (struct text){bytes, length > 0 ? (size_t)length : 0};
}

bool elf_has_build_id(Elf *elf, struct text build_id)
{
    return build_id.length && texts_are_equal(elf_build_id(elf), build_id);
}

Elf_Scn *elf_section_of_type(Elf *elf, unsigned type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

Elf_Scn *elf_section_named(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    size_t names = 0;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS
                               ? elf_strptr(elf, names, header->sh_name)
                               : NULL;
        if (name && strcmp(name, wanted) == 0)
            return section;
    }
    return NULL;
}

uint64_t elf_debug_info_bytes(Elf *elf)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    Elf_Scn *section = elf_section_named(elf, ".debug_info", &header)
                           ?: elf_section_named(elf, ".zdebug_info", &header);
    return !section                              ? 0
           : gelf_getchdr(section, &compression) ? compression.ch_size
                                                 : header.sh_size;
}

void elf_release_descriptor(struct elf_file *file)
{
    if (file->elf && elf_cntl(file->elf, ELF_C_FDREAD) == 0) {
        close_if_open(file->descriptor);
        file->descriptor = -1;
    }
}

void elf_close(struct elf_file *file)
{
    if (!file->elf)
        return;
    elf_end(file->elf);
    close_if_open(file->descriptor);
    free(file->image);
    file->image = NULL;
    file->elf = NULL;
}

bool elf_open_mini_debug_info(struct elf_file *file, Elf *binary)
{
    GElf_Shdr header;
    const Elf_Data *packed =
        elf_rawdata(elf_section_named(binary, ".gnu_debugdata", &header), NULL);
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed || lzma_stream_decoder(&stream, MOST_MINI_BYTES, 0) != LZMA_OK)
        return false;
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    char *image = NULL;
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && stream.total_out < MOST_MINI_BYTES) {
        stream.avail_out = stream.total_out + packed->d_size + 1;
        image = xreallocarray(image, 1, stream.total_out + stream.avail_out);
        stream.next_out = (uint8_t *)image + stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    Elf *elf = result == LZMA_STREAM_END ? elf_memory(image, stream.total_out) : NULL;
    lzma_end(&stream);
    if (elf)
        *file = (struct elf_file){elf, -1, image};
    else
        free(image);
    return elf;
}

bool elf_open(struct elf_file *file, const char *path, struct stat *status)
{
    if ((file->descriptor = open_regular_file(path, status)) < 0)
        return false;
    elf_version(EV_CURRENT);
    file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    if (!file->elf)
        close_if_open(file->descriptor);
    return file->elf;
}

bool elf_open_build(struct elf_file *file, const char *path, struct text build_id)
{
    struct stat status;
    if (!elf_open(file, path, &status) || !elf_has_build_id(file->elf, build_id))
        elf_close(file);
    return file->elf;
}
