#include "base/proc_maps.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

/* START-END RWXS OFFSET MAJOR:MINOR INODE NAME */
static struct proc_mapping parse_line(char *at)
{
    struct proc_mapping mapping = {.start = strtoull(at, &at, 16)};
    mapping.end = strtoull(at + 1, &at, 16);
    mapping.is_readable = at[1] == 'r';
    mapping.is_writable = at[2] == 'w';
    mapping.is_executable = at[3] == 'x';
    mapping.is_shared = at[4] == 's';
    mapping.offset = strtoull(at + strlen(" rwxs"), &at, 16);
    unsigned long major = strtoul(at, &at, 16), minor = strtoul(at + 1, &at, 16);
    mapping.device = makedev(major, minor);
    mapping.inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    mapping.name = xstrndup(at, strcspn(at, "\n"));
    return mapping;
}

proc_mappings proc_maps_read(const char *folder)
{
    proc_mappings mappings = {0};
    char *path = xasprintf("%s/maps", folder), *line = NULL;
    FILE *file = fopen(path, "re");
    uint64_t reached = 0;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        struct proc_mapping mapping = parse_line(line);
        /* The list is not read in one step, so it may go back on itself. */
        mapping.offset += MAX(mapping.start, reached) - mapping.start;
        mapping.start = MAX(mapping.start, reached);
        reached = MAX(reached, mapping.end);
        if (mapping.start < mapping.end)
            vec_push(&mappings, mapping);
        else
            free(mapping.name);
    }
    if (file)
        fclose(file);
    free(line);
    free(path);
    return mappings;
}

void proc_maps_free(proc_mappings *mappings)
{
    vec_each (mapping, mappings)
        free(mapping->name);
    vec_free(mappings);
}
