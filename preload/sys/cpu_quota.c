#include "sys/cpu_quota.h"

#include "sys/kernel.h"
#include "sys/text.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define MOUNTS "/sys/fs/cgroup"

/* "max" and -1, which mean no limit, give 0. */
static uint64_t take_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    *text += **text == ' ';
    return number;
}

static const char *read_setting(struct text folder, const char *name)
{
    static char contents[64];
    text_add(&folder, name);
    text_read_file(folder.bytes, contents, sizeof contents);
    return contents;
}

static uint64_t quota_of(struct text folder, bool is_version_1)
{
    const char *text = read_setting(folder, is_version_1 ? "/cpu.cfs_quota_us" : "/cpu.max");
    uint64_t quota_us = take_number(&text);
    if (quota_us && is_version_1)
        text = read_setting(folder, "/cpu.cfs_period_us");
    uint64_t period_us = take_number(&text);
    return quota_us && period_us ? max_u64(quota_us * 1000 / period_us, 1) : UINT64_MAX;
}

static uint64_t least_quota(const char *mount, const char *group, bool is_version_1)
{
    static char buffer[PATH_MAX];
    struct text folder;
    /* A container may have only its own part of the hierarchy mounted, yet see the whole name. */
    for (;; group = strchrnul(group + 1, '/')) {
        folder = TEXT_IN(buffer);
        text_add(&folder, mount);
        text_add(&folder, group[0] && group[1] ? group : "");
        if (folder.length == strlen(mount) || SYSCALL(faccessat, AT_FDCWD, buffer, F_OK) == 0)
            break;
    }
    uint64_t least = quota_of(folder, is_version_1);
    while (folder.length > strlen(mount)) {
        while (buffer[--folder.length] != '/')
            continue;
        least = min_u64(least, quota_of(folder, is_version_1));
    }
    return least;
}

static bool lists_cpu(const char *controllers)
{
    for (size_t length = 0; *controllers != ':';
         controllers += length + (controllers[length] == ',')) {
        length = strcspn(controllers, ",:");
        if (length == strlen("cpu") && strncmp(controllers, "cpu", length) == 0)
            return true;
    }
    return false;
}

/* Each line is NUMBER:CONTROLLERS:GROUP. Version 2 lists no controllers, and has the CPU's unless
 * a line of version 1 does. */
uint32_t cpu_quota_millicpus(void)
{
    static char lines[8 * KIB];
    text_read_file("/proc/self/cgroup", lines, sizeof lines);
    const char *group = "";
    bool is_version_1 = false;
    for (char *line = lines, *end = NULL; !is_version_1 && (end = strchr(line, '\n'));
         line = end + 1) {
        *end = '\0';
        const char *first = strchr(line, ':'), *second = first ? strchr(first + 1, ':') : NULL;
        is_version_1 = second && lists_cpu(first + 1);
        if (is_version_1 || (second && second == first + 1))
            group = second + 1;
    }
    uint64_t least = least_quota(is_version_1 ? MOUNTS "/cpu" : MOUNTS, group, is_version_1);
    return least < UINT32_MAX ? (uint32_t)least : 0;
}
