/* Finds a capture's new images from its control page, since listing the folder takes longer with
 * every process that has ever run. */
#ifndef RUN_ARRIVALS_H
#define RUN_ARRIVALS_H

#include "run/control.h"
#include "trace/folder.h"

/* A zeroed one has seen none. */
struct arrivals {
    uint64_t seen[HL_ARRIVAL_SLOTS];
};

/* Calls `take` for each image that has started since the last call. If some came too fast to be
 * seen, it is called for all that have a live file, known or not. */
void arrivals_take(struct arrivals *arrivals, const struct control *control,
                   void (*take)(void *context, struct image_name name), void *context);

/* Where an image belongs among `count` items by rising serial, each of which starts with its name.
 */
size_t arrivals_place(const void *items, size_t count, size_t item_bytes, uint32_t serial);

/* The item for an image in a vector of those. If there is none, adds one that has only its name. */
#define arrivals_find_or_add(vector, image)                                                        \
    ({                                                                                             \
        size_t each_ = sizeof *(vector)->items, count_ = (vector)->count;                          \
        size_t place_ = arrivals_place((vector)->items, count_, each_, (image).serial);            \
        if (place_ == count_ || (vector)->items[place_].name.serial != (image).serial) {           \
            vec_extend_to(vector, count_ + 1);                                                     \
            memmove(&(vector)->items[place_ + 1], &(vector)->items[place_],                        \
                    (count_ - place_) * each_);                                                    \
            (vector)->items[place_] = (__typeof__(*(vector)->items)){.name = (image)};             \
        }                                                                                          \
        &(vector)->items[place_];                                                                  \
    })

#endif
