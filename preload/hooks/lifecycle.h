#ifndef HOOKS_LIFECYCLE_H
#define HOOKS_LIFECYCLE_H

/* Has the image's end noted when the program exits. It may allocate. */
void lifecycle_watch_exit(void);

#endif
