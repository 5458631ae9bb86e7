/* Growable arrays. A zeroed one is empty. Pushing may move the items. */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

static inline void *vec_reserve_items(void *items, size_t *capacity, size_t wanted,
                                      size_t item_size)
{
    if (__builtin_expect(items && wanted <= *capacity, 1))
        return items;
    *capacity = wanted > *capacity * 2 ? wanted : *capacity * 2;
    return xreallocarray(items, *capacity, item_size);
}

#define vec_reserve(vec, wanted)                                                                   \
    ((vec)->items = vec_reserve_items((vec)->items, &(vec)->capacity, wanted, sizeof *(vec)->items))

/* The item may be a compound literal, and may refer to the vector. */
#define vec_push(vec, ...)                                                                         \
    do {                                                                                           \
        typeof(*(vec)->items) pushed_ = __VA_ARGS__;                                               \
        vec_reserve(vec, (vec)->count + 1);                                                        \
        (vec)->items[(vec)->count++] = pushed_;                                                    \
    } while (0)

/* Appends zeroed items until there are at least `wanted`. */
#define vec_extend_to(vec, wanted)                                                                 \
    do {                                                                                           \
        size_t wanted_ = (wanted);                                                                 \
        vec_reserve(vec, wanted_);                                                                 \
        if (wanted_ > (vec)->count) {                                                              \
            memset((vec)->items + (vec)->count, 0,                                                 \
                   (wanted_ - (vec)->count) * sizeof *(vec)->items);                               \
            (vec)->count = wanted_;                                                                \
        }                                                                                          \
    } while (0)

#define vec_each(item, vec)                                                                        \
    for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#endif
