/* Matches the names of functions and the like against what a user typed. */
#ifndef BASE_PATTERNS_H
#define BASE_PATTERNS_H

#include "base/text.h"

/* Where the first list of template arguments from `*end` on starts, or null. `*end` is moved past
 * it. */
const char *next_arguments(const char *name, const char **end);
/* A C++ or Rust name less its template arguments: `std::vector<int>::at` is `std::vector::at`. */
char *name_without_templates(const char *name);
/* True if the pattern equals the name or matches it as a shell glob, with or without the name's
 * template arguments. */
bool pattern_matches(const char *pattern, const char *name);
/* True if the name is `short_name` with a scope before it, or a file in brackets after it. */
bool name_has_short_form(const char *name, const char *short_name);
/* True if the pattern equals or matches the path, or its end from any folder on. */
bool file_matches(const char *pattern, const char *path);

#endif
