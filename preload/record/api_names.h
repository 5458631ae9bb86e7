/* Ids for the names and segment paths of the C API. Only new ones take the recorder lock.
 * Past a limit they give 0, and count a loss. */
#ifndef RECORD_API_NAMES_H
#define RECORD_API_NAMES_H

#include "sys/base.h"

enum { NAME_BYTES = 256 };

uint32_t api_names_intern(const char *name);
uint32_t api_names_intern_segment(uint32_t enclosing, uint32_t name);

#endif
