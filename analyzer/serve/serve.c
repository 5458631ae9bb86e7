#include "serve/serve.h"

#include "base/clock.h"
#include "dashboard/page.h"
#include "render/json.h"
#include "run/json.h"
#include "serve/conditions.h"
#include "symbols/store.h"
#include "trace/folder.h"

#include <errno.h>

/* Other captures are left to later requests. */
#define READING_PATIENCE_NS (200 * MILLISECOND_NS)

typedef struct http_reply run_action(const struct served *served, const struct runs *runs,
                                     struct run *run, const struct http_request *request);

bool served_open(struct served *served, const char *path, struct error *error)
{
    served->folder = realpath(path, NULL);
    if (!served->folder)
        return error_set(error, "%s: %s; name a capture or a folder of them", path,
                         strerror(errno));
    if (capture_form_of(served->folder) != CAPTURE_NONE) {
        char *slash = strrchr(served->folder, '/');
        served->only = xstrdup(slash + 1);
        slash[slash == served->folder] = '\0';
    }
    served->conditions = json_object();
    struct runs runs;
    bool listed = runs_list(&runs, served->folder, error);
    runs_free(&runs);
    if (!listed)
        served_close(served);
    return listed;
}

void served_close(struct served *served)
{
    free(served->folder);
    free(served->only);
    json_decref(served->conditions);
}

static bool is_served(const struct served *served, const struct run *run)
{
    return !served->only || strcmp(served->only, run->name) == 0;
}

/* The page knows a name only as valid UTF-8, which a file's name need not be. */
static struct run *find_run(const struct served *served, const struct runs *runs, const char *name)
{
    struct run *run = runs_find(runs, name);
    vec_each (candidate, &runs->list) {
        char *shown = text_valid_utf8(candidate->name);
        if (!run && strcmp(shown, name) == 0)
            run = candidate;
        free(shown);
    }
    return run && is_served(served, run) ? run : NULL;
}

/* Releases `value`. */
static struct http_reply json_reply(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    if (!text)
        return http_refusal(HTTP_INTERNAL_ERROR, "out of memory");
    return (struct http_reply){HTTP_OK, "application/json", .text = text};
}

static struct http_reply no_such_capture(void)
{
    return http_refusal(HTTP_NOT_FOUND, "no such capture: it may have been moved or deleted");
}

/* Acts on the capture that the request names. */
static struct http_reply with_run(const struct served *served, const struct http_request *request,
                                  run_action *action)
{
    struct runs runs;
    struct error error;
    struct http_reply reply;
    if (runs_list(&runs, served->folder, &error)) {
        struct run *run = find_run(served, &runs, http_parameter(request, "capture") ?: "");
        reply = run ? action(served, &runs, run, request) : no_such_capture();
    } else {
        reply = http_refusal(HTTP_CONFLICT, error.text);
    }
    runs_free(&runs);
    return reply;
}

static struct http_reply get_page(void *context, const struct http_request *request)
{
    (void)context, (void)request;
    struct http_reply reply = {HTTP_OK, .content_type = "text/html; charset=utf-8"};
    size_t size = 0;
    FILE *out = open_memstream(&reply.text, &size);
    if (!out)
        return http_refusal(HTTP_INTERNAL_ERROR, strerror(errno));
    page_write(out, "null");
    fclose(out);
    return reply;
}

/* Null unless it is being recorded. */
static json_t *status_json(const struct run *run)
{
    struct control control;
    struct control_report report;
    struct error ignored; /* the run may have just ended */
    if (!run->live || !control_open(&control, run->path, &ignored))
        return json_null();
    json_t *status =
        control_status(&control, &report, &ignored) ? control_report_json(&report) : json_null();
    control_report_free(&report);
    control_close(&control);
    return status;
}

static struct http_reply get_runs(void *context, const struct http_request *request)
{
    (void)request;
    const struct served *served = context;
    struct runs runs;
    struct error error;
    bool listed = runs_list(&runs, served->folder, &error);
    json_t *rows = listed ? json_array() : NULL;
    uint64_t deadline_ns = clock_monotonic_ns() + READING_PATIENCE_NS;
    vec_each (run, &runs.list) {
        if (!is_served(served, run))
            continue;
        json_t *row = run_json(run);
        json_object_set_new(row, "status", status_json(run));
        json_object_set_new(row, "condition",
                            json_text(condition_of(served->conditions, run, deadline_ns)));
        json_array_append_new(rows, row);
    }
    runs_free(&runs);
    return listed ? json_reply(rows) : http_refusal(HTTP_CONFLICT, error.text);
}

static struct http_reply send_data(const struct served *served, const struct runs *runs,
                                   struct run *run, const struct http_request *request)
{
    struct page_request page = {run->path, served->baseline, .filter = served->filter,
                                .has_source = true};
    static const char *const times[MOST_PINNED_EDGES] = {"from", "to", "first", "second"};
    for (size_t i = 0; i < MOST_PINNED_EDGES; i++)
        page.pinned_ns[i] = strtoull(http_parameter(request, times[i]) ?: "", NULL, 10);
    const char *baseline_name = http_parameter(request, "baseline");
    if (baseline_name && *baseline_name) {
        const struct run *baseline = find_run(served, runs, baseline_name);
        if (!baseline)
            return no_such_capture();
        page.baseline = baseline->path;
    }
    if (http_parameter(request, "alone"))
        page.baseline = NULL;
    struct error error;
    char *data = page_data(&page, &error);
    if (!data)
        return http_refusal(HTTP_CONFLICT, error.text);
    return (struct http_reply){HTTP_OK, "application/json", .text = data};
}

static struct http_reply send_packed(const struct served *served, const struct runs *runs,
                                     struct run *run, const struct http_request *request)
{
    (void)served, (void)runs, (void)request;
    struct error error;
    FILE *file = tmpfile();
    struct capture *capture = file ? capture_open(run->path, &error) : NULL;
    bool packed = capture && capture_pack(capture, file, &error);
    capture_close(capture);
    if (file && !packed) {
        fclose(file);
        return http_refusal(HTTP_CONFLICT, error.text);
    }
    if (file && fflush(file) == 0 && !ferror(file))
        return (struct http_reply){HTTP_OK, "application/octet-stream", .file = file};
    error_set(&error, "cannot write a temporary file: %s; use `heaplock pack`", strerror(errno));
    if (file)
        fclose(file);
    return http_refusal(HTTP_INTERNAL_ERROR, error.text);
}

static struct http_reply give_command(const struct served *served, const struct runs *runs,
                                      struct run *run, const struct http_request *request)
{
    (void)served, (void)runs;
    enum hl_command command;
    const char *name = http_parameter(request, "name");
    if (name && !*name)
        name = NULL;
    if (!control_parse_command(http_parameter(request, "command") ?: "", &command))
        return http_refusal(HTTP_BAD_REQUEST,
                            "the command must be start, stop, mark, snapshot or trim");
    if (command == HL_COMMAND_MARK && !name)
        return http_refusal(HTTP_BAD_REQUEST, "a mark needs the name of the phase that it begins");
    if (!run->live)
        return http_refusal(HTTP_CONFLICT, "this capture's processes have ended");

    struct control control;
    struct control_report report;
    struct error error;
    if (!control_open(&control, run->path, &error))
        return http_refusal(HTTP_CONFLICT, error.text);
    struct http_reply reply = control_command(&control, command, name, &report, &error)
                                  ? json_reply(control_report_json(&report))
                                  : http_refusal(HTTP_CONFLICT, error.text);
    control_report_free(&report);
    control_close(&control);
    return reply;
}

static struct http_reply annotate(const struct served *served, const struct runs *runs,
                                  struct run *run, const struct http_request *request)
{
    (void)served, (void)runs;
    const char *note = http_parameter(request, "note"), *pinned = http_parameter(request, "pinned");
    if (pinned ? strcmp(pinned, "true") != 0 && strcmp(pinned, "false") != 0 : !note)
        return http_refusal(HTTP_BAD_REQUEST, "give a note, or pinned as true or false");
    struct error error;
    if ((note && !run_set_note(run, note, &error)) ||
        (pinned && !run_set_pinned(run, strcmp(pinned, "true") == 0, &error)))
        return http_refusal(HTTP_CONFLICT, error.text);
    return json_reply(run_json(run));
}

static struct http_reply get_data(void *served, const struct http_request *request)
{
    return with_run(served, request, send_data);
}

static struct http_reply get_download(void *served, const struct http_request *request)
{
    return with_run(served, request, send_packed);
}

static struct http_reply post_control(void *served, const struct http_request *request)
{
    return with_run(served, request, give_command);
}

static struct http_reply post_annotation(void *served, const struct http_request *request)
{
    return with_run(served, request, annotate);
}

const struct http_route serve_routes[] = {
    {"GET", "/", get_page},
    {"GET", "/runs", get_runs},
    {"GET", "/data", get_data},
    {"GET", "/download", get_download},
    {"POST", "/control", post_control},
    {"POST", "/annotate", post_annotation},
    {0},
};
