#include "cli/command.h"
#include "render/json.h"
#include "render/table.h"
#include "run/inspect/leak_check.h"
#include "run/json.h"
#include "trace/describe.h"

#include <sys/prctl.h>
#include <unistd.h>

enum { ENDED_SHOWN = 5 };

static const char *outcome_text(enum control_outcome outcome)
{
    static const char *const texts[] = {
        [OUTCOME_RUNNING] = "running",
        [OUTCOME_DONE] = "done",
        [OUTCOME_IDLE] = "done (idle; holds from now)",
        [OUTCOME_PENDING] = "pending its next allocation",
        [OUTCOME_FAILED] = "recording has failed",
        [OUTCOME_ENDED] = "ended",
        [OUTCOME_REFUSED] = "not searched",
    };
    return texts[outcome];
}

static void note_leaks(struct table *table, const struct leak_result *leaks)
{
    if (leaks->outcome != HL_CHECK_DONE)
        table_note(table, "%s", check_outcome_text(leaks->outcome));
    else
        table_note(table, "%s lost, in %s of %s blocks; it was held for %s",
                   format_bytes((double)leaks->lost_bytes).text,
                   format_count((double)leaks->lost_allocs).text,
                   format_count((double)leaks->blocks).text,
                   format_ns((double)leaks->held_ns).text);
}

static void print_report(const struct output *out, const struct control_report *report)
{
    size_t ended = report->processes.count - report->running;
    output_line(out, STYLE_BOLD, "%zu running, %zu ended; the capture is %s", report->running,
                ended, format_bytes((double)report->size_bytes).text);
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, "pid");
    table_column(&table, COLUMN_TEXT, "outcome");
    table_column(&table, COLUMN_TEXT, "state");
    table_column(&table, COLUMN_TEXT, "phase");
    table_column(&table, COLUMN_NAME, "command");
    vec_each (process, &report->processes) {
        bool gone = process->outcome == OUTCOME_ENDED;
        if (gone && ended-- > ENDED_SHOWN)
            continue;
        table_cell(&table, "%u", process->pid);
        table_cell(&table, "%s", outcome_text(process->outcome));
        table_cell(&table, "%s", gone ? "" : process->recording ? "recording" : "paused");
        table_cell(&table, "%s", process->phase ? process->phase : "");
        table_cell(&table, "%s", process->command ? process->command : "");
        if (process->was_searched)
            note_leaks(&table, &process->leaks);
    }
    table_print(&table, out);
}

/* A recorder that started us has us killed as its process ends, so that it gets no SIGCHLD. */
static bool check_exiting(const struct control *control, const char *name, struct error *error)
{
    char *rest = NULL;
    struct image_name image = {.pid = (uint32_t)strtoul(name, &rest, 10)};
    struct hl_live_header header;
    image.serial = *rest == '.' ? (uint32_t)strtoul(rest + 1, NULL, 10) : UINT32_MAX;
    image_state_of(control->folder_fd, image.pid, image.serial, &header);
    if (header.layout.request != HL_REQUEST_TAKEN)
        return error_set(error, "%s is not waiting at its exit; leave out --exiting", name);
    bool stored = leak_check(control, &image, true, &(struct leak_result){0}, error);
    int last_signal = 0;
    if (prctl(PR_GET_PDEATHSIG, &last_signal) == 0 && last_signal)
        pause();
    return stored;
}

static bool act(const struct arguments *arguments, struct control *control, enum hl_command command,
                struct error *error)
{
    const char *action = arguments->operands.items[0];
    bool is_status = strcmp(action, "status") == 0;
    struct control_report report = {0};
    bool done = is_status ? control_status(control, &report, error)
                : command ? control_command(control, command, option_text(arguments, "name"),
                                            &report, error)
                          : control_leak_check(control, &report, error);
    if (done && arguments->json)
        json_print(control_report_json(&report), stdout);
    else if (done)
        print_report(&arguments->out, &report);
    if (done && !command && report.given && !arguments->json) {
        char *quoted = text_shell_quote(control->folder);
        output_line(&arguments->out, STYLE_PLAIN, "next: heaplock report --by lost %s", quoted);
        free(quoted);
    }
    if (done && !is_status && !report.given)
        done = report.running && !command
                   ? error_set(error, "%s: no process could be searched", control->folder)
                   : error_set(error, "%s: every process has ended, so there is nothing to %s",
                               control->folder, action);
    control_report_free(&report);
    return done;
}

static int run_ctl(const struct arguments *arguments, struct error *error)
{
    const char *action = arguments->operands.items[0], *exiting = option_text(arguments, "exiting");
    enum hl_command command = 0;
    bool is_check = strcmp(action, "leak-check") == 0;
    struct control control;
    if (!is_check && strcmp(action, "status") != 0 && !control_parse_command(action, &command)) {
        error_set(
            error,
            "'%s' is not an action; use status, start, stop, mark, snapshot, trim or leak-check",
            action);
        return STATUS_UNUSABLE;
    }
    if (command == HL_COMMAND_MARK && !option_given(arguments, "name")) {
        error_set(error, "mark needs --name, for the phase that it starts");
        return STATUS_UNUSABLE;
    }
    if (is_check && !exiting && !command_may_preview("a leak check of a running process", error))
        return STATUS_UNUSABLE;
    if (!control_open(&control, arguments->operands.items[1], error))
        return STATUS_UNUSABLE;
    bool done = is_check && exiting ? check_exiting(&control, exiting, error)
                                    : act(arguments, &control, command, error);
    control_close(&control);
    return done ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command ctl_command = {
    .name = "ctl",
    .operands = "status|start|stop|mark|snapshot|trim|leak-check CAPTURE",
    .summary = "Control the running processes of a capture",
    .description = "  start, stop  resume and pause recording\n"
                   "  mark         start the phase --name\n"
                   "  snapshot     name this moment, for --from and --to\n"
                   "  trim         ask the allocator to return its free memory\n"
                   "  leak-check   look for lost blocks; each process is held meanwhile",
    .takes = TAKES_JSON,
    .options =
        (const struct command_option[]){
            {"name", "NAME", .help = "the name of the phase or snapshot"},
            {"exiting", "IMAGE", .help = "for the recorder's own use, in `record --leak-check`"},
            {0},
        },
    .min_operands = 2,
    .max_operands = 2,
    .run = run_ctl,
};
