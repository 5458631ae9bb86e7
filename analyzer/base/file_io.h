/* Whole reads and writes at an offset. */
#ifndef BASE_FILE_IO_H
#define BASE_FILE_IO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False on an error, or if the file ends first. */
bool read_at(int descriptor, void *bytes, size_t count, uint64_t offset);
/* False with errno. */
bool write_at(int descriptor, const void *bytes, size_t count, uint64_t offset);
/* 0 on an error. */
uint64_t file_size(int descriptor);
/* Does nothing with a negative descriptor. Keeps errno. */
void close_if_open(int descriptor);

#endif
