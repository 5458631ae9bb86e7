#include "render/source_file.h"

#include "base/file_io.h"

#include <sys/stat.h>

enum { TAB_WIDTH = 4, MOST_FILE_BYTES = 64 << 20 };

/* The path comes from a capture, so it may name a device. */
FILE *source_file_open(const struct profile *profile, const char *path, const char *module,
                       const char **problem)
{
    struct stat source, binary;
    bool is_plain = stat(path, &source) == 0 && S_ISREG(source.st_mode) && source.st_size > 0 &&
                    source.st_size < MOST_FILE_BYTES;
    FILE *file = is_plain ? fopen(path, "re") : NULL;
    *problem = NULL;
    if (!file)
        *problem = "is empty or cannot be read here, so only its line numbers are shown";
    else if (file_modified_ns(&source) > profile->captures.items->start_unix_ns)
        *problem = "has changed since it was recorded, so its lines may have moved";
    else if (stat(module, &binary) == 0 && file_modified_ns(&source) > file_modified_ns(&binary))
        *problem = "has changed since it was built, so its lines may have moved";
    return file;
}

char *source_file_next_line(FILE *file)
{
    VEC(char) text = {0};
    for (int byte = 0; (byte = getc(file)) != EOF && byte != '\n';) {
        for (size_t gap = byte == '\t' ? TAB_WIDTH - text.count % TAB_WIDTH : 0; gap; gap--)
            vec_push(&text, ' ');
        if (byte != '\t' && byte != '\r')
            vec_push(&text, (char)byte);
    }
    vec_push(&text, 0);
    return text.items;
}
