/* Searches a running image for blocks that no pointer reaches, and stores what it finds in the
 * capture. The search runs here and only reads the process, so no mistake in it can harm that. */
#ifndef RUN_INSPECT_LEAK_CHECK_H
#define RUN_INSPECT_LEAK_CHECK_H

#include "run/control.h"
#include "trace/folder.h"

/* With `at_exit`, it answers the image's hl_request, which must have been taken for it, and
 * splits its RSS unless `record` does. False if the result could not be stored. */
bool leak_check(const struct control *control, struct image_name *image, bool at_exit,
                struct leak_result *result, struct error *error);

#endif
