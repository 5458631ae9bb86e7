/* C++ operator new and delete. */
#ifndef HOOKS_NEW_H
#define HOOKS_NEW_H

#include "sys/base.h"

#include <link.h>

/* The module whose operator new is built on malloc, if there is one. */
extern INTERNAL const struct link_map *new_runtime;

void new_resolve(void);

#endif
