/* Whole reads and writes at an offset, and other small things about files. */
#ifndef BASE_FILE_IO_H
#define BASE_FILE_IO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* False on an error, or if the file ends first. */
bool read_at(int descriptor, void *bytes, size_t count, uint64_t offset);
/* False with errno. */
bool write_at(int descriptor, const void *bytes, size_t count, uint64_t offset);
/* For a file that another process changes through a mapping: on any CPU, that process sees these
 * take effect in the order of the calls. */
bool read_in_order(int descriptor, void *bytes, size_t count, uint64_t offset);
bool write_in_order(int descriptor, const void *bytes, size_t count, uint64_t offset);
/* 0 on an error. */
uint64_t file_size(int descriptor);
/* In Unix time. */
uint64_t file_modified_ns(const struct stat *status);
/* For a path that comes from a capture, and so may name a device, which opening alone can disturb.
 * -1 with errno, which is 0 for a file of another kind. */
int open_regular_file(const char *path, struct stat *status);
/* Does nothing with a negative descriptor. Keeps errno. */
void close_if_open(int descriptor);

#endif
