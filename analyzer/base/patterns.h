/* Matches the names of functions and the like against what a user typed. */
#ifndef BASE_PATTERNS_H
#define BASE_PATTERNS_H

#include "base/text.h"

/* A C++ or Rust name less its template arguments: `std::vector<int>::at` is `std::vector::at`. */
char *name_without_templates(const char *name);
/* True if the pattern equals the name or matches it as a shell glob, with or without the name's
 * template arguments. */
bool pattern_matches(const char *pattern, const char *name);

#endif
