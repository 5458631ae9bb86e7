#include "unwind/module_list.h"

#include "stream/capture.h"
#include "stream/stream.h"
#include "sys/kernel.h"
#include "sys/memory.h"

#include "heaplock/system_path.h"

#include <string.h>
#include <sys/stat.h>

static PER_IMAGE bool shares_view, has_news;

static uint64_t inode_of(const char *path)
{
    struct stat status = {0};
    SYSCALL(newfstatat, AT_FDCWD, path, &status);
    return status.st_ino;
}

void module_list_start(void)
{
    shares_view = control_is_supervised(control_word()) && inode_of("/") == control->root_inode &&
                  inode_of("/proc/self/ns/mnt") == control->mount_namespace;
}

void module_list_leave_view(void)
{
    shares_view = false;
}

bool module_may_go_missing(const char *path)
{
    return !shares_view || (*path == '/' && !hl_path_is_system(path));
}

bool module_list_has_news(void)
{
    return LOAD(has_news);
}

uint64_t module_identity_hash(const struct module_identity *identity)
{
    return hash_bytes(hash_bytes(identity->mtime_ns, identity->path, strlen(identity->path)),
                      identity->build_id, identity->build_id_bytes);
}

static void show(const struct module_identity *identity, size_t path_bytes)
{
    struct hl_listed_module *listed =
        memory_keep(sizeof *listed + path_bytes + identity->build_id_bytes);
    if (!listed)
        return;
    *listed = (struct hl_listed_module){.previous = live_header->layout.last_module,
                                        .file_bytes = identity->file_bytes,
                                        .mtime_ns = identity->mtime_ns,
                                        .path_bytes = (uint32_t)path_bytes,
                                        .build_id_bytes = (uint32_t)identity->build_id_bytes};
    memcpy(listed->texts, identity->path, path_bytes);
    memcpy(listed->texts + path_bytes, identity->build_id, identity->build_id_bytes);
    STORE(live_header->layout.last_module, (uintptr_t)listed);

    uint32_t hash = (uint32_t)(hash_word(module_identity_hash(identity)) >> 32);
    if (module_may_go_missing(identity->path) &&
        EXCHANGE(control->modules_shown[hash % HL_MODULE_SLOTS], hash) != hash)
        STORE(has_news, true);
}

uint32_t module_list_add(const struct module_identity *identity)
{
    size_t path_bytes = strnlen(identity->path, HL_MAX_TEXT_BYTES);
    uint8_t *out = stream_begin(HL_RECORD_MODULE,
                                path_bytes + identity->build_id_bytes + 4 * HL_VARINT_MAX_BYTES);
    if (!out)
        return 0;
    out = stream_add_text(out, identity->path, path_bytes);
    out = stream_add_text(out, identity->build_id, identity->build_id_bytes);
    stream_end(hl_varint_put(hl_varint_put(out, identity->file_bytes), identity->mtime_ns));
    show(identity, path_bytes);
    return stream_take_ids(HL_ID_MODULE, 1);
}
