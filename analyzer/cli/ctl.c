#include "cli/command.h"
#include "render/json.h"
#include "render/table.h"
#include "run/json.h"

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
    };
    return texts[outcome];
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
    }
    table_print(&table, out);
}

static int run_ctl(const struct arguments *arguments, struct error *error)
{
    const char *action = arguments->operands.items[0], *path = arguments->operands.items[1];
    enum hl_command command = HL_COMMAND_START;
    bool is_status = strcmp(action, "status") == 0;
    struct control control;
    if (!is_status && !control_parse_command(action, &command)) {
        error_set(error, "'%s' is not an action; use status, start, stop, mark, snapshot or trim",
                  action);
        return STATUS_UNUSABLE;
    }
    if (command == HL_COMMAND_MARK && !option_given(arguments, "name")) {
        error_set(error, "mark needs --name, for the phase that it starts");
        return STATUS_UNUSABLE;
    }
    if (!control_open(&control, path, error))
        return STATUS_UNUSABLE;
    struct control_report report = {0};
    bool done = is_status ? control_status(&control, &report, error)
                          : control_command(&control, command, option_text(arguments, "name"),
                                            &report, error);
    if (done && arguments->json)
        json_print(control_report_json(&report), stdout);
    else if (done)
        print_report(&arguments->out, &report);
    if (done && !is_status && !report.given)
        done = error_set(error, "%s: every process has ended, so there is nothing to %s", path,
                         action);
    control_report_free(&report);
    control_close(&control);
    return done ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command ctl_command = {
    .name = "ctl",
    .operands = "status|start|stop|mark|snapshot|trim CAPTURE",
    .summary = "Control the running processes of a capture",
    .description = "  start, stop  resume and pause recording\n"
                   "  mark         start the phase --name\n"
                   "  snapshot     name this moment, for --from and --to\n"
                   "  trim         ask the allocator to return its free memory",
    .takes = TAKES_JSON,
    .options =
        (const struct command_option[]){
            {"name", "NAME", .help = "the name of the phase or snapshot"},
            {0},
        },
    .min_operands = 2,
    .max_operands = 2,
    .run = run_ctl,
};
