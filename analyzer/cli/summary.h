/* What `check`, `diff` and `gate` share. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "cli/command.h"
#include "render/check.h"

/* From --by, --threshold, --floor and --per-second. */
bool diff_options_parse(const struct arguments *arguments, struct diff_options *options,
                        struct error *error);
/* Each capture is one run. Null on failure. */
struct diff *diff_of_captures(const struct arguments *arguments, const struct diff_options *options,
                              const text_list paths[SIDES], struct error *error);

/* A report for CI to pick up is replaced on every run. */
bool summary_write_junit_file(const char *path, const struct summary *summary, struct error *error);
/* Sets the error if there is no verdict. */
int summary_exit_status(const struct summary *summary, struct error *error);

#endif
