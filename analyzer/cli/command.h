/* The command table and the option parser that all commands share.
 * To add a command, define a `const struct command` and list it in commands.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "model/load.h"
#include "render/output.h"

#include <limits.h>

enum { STATUS_OK = 0, STATUS_GATE_FAILED = 1, STATUS_UNUSABLE = 2 };
enum { ANY_NUMBER = INT_MAX };

/* The shared options that a command takes. Its own option of the same name comes first. */
enum {
    TAKES_JSON = 1 << 0,
    TAKES_FORMAT = 1 << 1, /* --format text|markdown|json */
    TAKES_BY = 1 << 2,
    TAKES_TOP = 1 << 3,
    TAKES_FILTERS = 1 << 4,
};

struct command_option {
    const char *name;  /* without dashes */
    const char *value; /* its name in the help, such as "FILE"; null for a flag */
    const char *help;
    const char *choices; /* for completion, as "text|json"; may be null */
    char letter;         /* the short form, or 0 */
    bool is_refused;     /* other tools have it; giving it is an error, whose text is the help */
    bool greedy;         /* also takes the operands after it, as in `--base A B --new C D` */
};

struct given_option {
    const char *name, *value;
};

/* A parsed command line. Strings point into argv. */
struct arguments {
    const struct command *command;
    text_list operands;
    char **program; /* for `runs_program`: the untouched tail of argv, which ends in null */
    VEC(struct given_option) options;

    struct filter filter;
    struct suppressions suppressions;
    bool json;         /* --json or --format json */
    struct output out; /* standard output, as text or Markdown */
    bool by_given;
    enum metric by; /* METRIC_BYTES unless given */
    bool top_given;
    size_t top; /* SIZE_MAX unless given, and for --top 0 */
};

struct command {
    const char *name;
    const char *operands;    /* for the usage line: "FUNCTION CAPTURE..." */
    const char *summary;     /* one line, for the list of commands */
    const char *description; /* for its --help, printed as written; may be null */
    unsigned takes;
    const struct command_option *options; /* ends with an entry that has no name; may be null */
    int min_operands, max_operands;
    bool defaults_to_newest; /* its last required operand is a capture, and may be left out */
    bool runs_program; /* `--`, or else the first operand, starts `program`, which is required */
    /* Returns the exit status. If it sets the error, main prints that. */
    int (*run)(const struct arguments *arguments, struct error *error);
};

extern const struct command record_command, attach_command, report_command, site_command,
    source_command, tree_command, locks_command, diff_command, ab_command, check_command,
    gate_command, timeline_command, evaluate_command, export_command, ctl_command, serve_command,
    runs_command, fold_command, pack_command, symbols_command;
extern const struct command *const command_table[]; /* ends with null */

/* A command's own options, by name. */
bool option_given(const struct arguments *arguments, const char *name);
/* The last value, or null. */
const char *option_text(const struct arguments *arguments, const char *name);
/* Every value in order. Free it with vec_free. */
text_list option_list(const struct arguments *arguments, const char *name);
/* These parse as base/units.h does, and leave *value alone if the option was not given. */
bool option_value(const struct arguments *arguments, const char *name, enum unit unit,
                  double *value, struct error *error);
bool option_whole(const struct arguments *arguments, const char *name, enum unit unit,
                  uint64_t *value, struct error *error);
/* Rows to show: --top if given, else all of them in JSON and `text_default` in text. */
size_t option_top(const struct arguments *arguments, size_t text_default);

/* load_feeds, with progress on a terminal. The first feed is given the command line's filter, and
 * its profile is returned; its patterns that matched nothing are warned of on standard error. */
struct profile *command_load(const struct arguments *arguments, const char *const *paths,
                             size_t path_count, struct feed *feeds, size_t feed_count,
                             struct error *error);
/* The same for one plain feed, and the operands. */
struct profile *command_load_operands(const struct arguments *arguments, struct error *error);
/* The same for one feed and --baseline, which leaves *baseline null if it was not given. */
bool command_load_baseline(const struct arguments *arguments, struct feed feed,
                           struct profile **baseline, struct error *error);
/* Prints "heaplock: TEXT" on standard error, made printable. */
void command_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* False on a CPU where this feature has only been emulated, unless the user has opted in. */
bool command_may_preview(const char *feature, struct error *error);

/* All of main. */
int command_main(int argc, char **argv);

#endif
