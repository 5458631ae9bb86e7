/* The capture's files, as `heaplock attach` has made them for this process. */
#ifndef STREAM_GIVEN_FILES_H
#define STREAM_GIVEN_FILES_H

#include "sys/base.h"

#include "heaplock/format/attach.h"

/* False unless all could be opened. Either way, call given_files_close. */
bool given_files_open(const struct hl_attach_request *request);
void given_files_close(void);
/* -1 except between those two. */
long given_file(enum hl_given_file which);

#endif
