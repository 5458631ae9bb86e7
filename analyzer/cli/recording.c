#include "cli/recording.h"

#include "render/figures.h"
#include "run/new_capture.h"
#include "run/sample/sampler.h"

#include "heaplock/format/control.h"

#include <signal.h>

/* The name that the user gave a setting by. */
static struct short_text name_as_given(const struct arguments *arguments, enum hl_setting setting)
{
    const struct hl_setting_info *info = hl_setting_info(setting);
    struct short_text name;
    if (option_given(arguments, info->option))
        snprintf(name.text, sizeof name.text, "--%s", info->option);
    else
        snprintf(name.text, sizeof name.text, "%s", info->variable);
    return name;
}

static bool accept_setting(const struct arguments *arguments, enum hl_setting setting,
                           const struct hl_setting_value *values, struct error *error)
{
    struct hl_setting_value value = values[setting];
    const struct hl_setting_info *info = hl_setting_info(setting);
    struct short_text name = name_as_given(arguments, setting);
    switch (value.problem) {
    case HL_SETTING_INVALID:
        if (info->type == HL_QUANTITY)
            parse_value(info->unit, value.text, &(double){0}, error);
        else
            error_set(error, "'%s' is not %s", value.text, hl_setting_form(setting));
        return error_wrap(error, "%s", name.text);
    case HL_SETTING_TOO_SMALL:
        return error_set(error, "%s must be at least %s", name.text, info->least);
    case HL_SETTING_TOO_LARGE:
        return error_set(error, "%s must be at most %s", name.text, info->most);
    case HL_SETTING_HIDES_BLOCKS:
        return error_set(error, "%s has to see every allocation; leave out %s",
                         name_as_given(arguments, hl_setting_needing_all(values)).text, name.text);
    default:
        return true;
    }
}

/* Options reach the recorder as variables, so they are read as those. */
static void export_options(const struct arguments *arguments)
{
    for (enum hl_setting setting = 0; setting < HL_SETTINGS; setting++) {
        const struct hl_setting_info *info = hl_setting_info(setting);
        bool is_for_record_alone =
            setting == HL_SETTING_OUT || setting == HL_SETTING_FORCE || setting == HL_SETTING_NAME;
        if (option_given(arguments, info->option) && !is_for_record_alone)
            setenv(info->variable,
                   info->type == HL_FLAG ? "1" : option_text(arguments, info->option), true);
    }
}

bool recording_read_options(const struct arguments *arguments, struct recording_options *options,
                            struct error *error)
{
    export_options(arguments);
    *options = recording_options_from_environment();
    options->warn = command_warn;
    struct hl_setting_value *settings = options->settings;
    for (enum hl_setting setting = 0; setting < HL_SETTINGS; setting++)
        if (!accept_setting(arguments, setting, settings, error))
            return false;
    if (sampler_is_wanted(settings) && !command_may_preview("CPU sampling", error))
        return false;
    const char *name = option_text(arguments, "name"), *path = option_text(arguments, "output");
    settings[HL_SETTING_FORCE].number |= option_given(arguments, "force");
    if (name)
        settings[HL_SETTING_NAME].text = *name ? name : NULL;
    /* Inside another recording, HEAPLOCK_OUT is that one's. */
    if (!path && !text_ends_with(settings[HL_SETTING_OUT].text ?: "", HL_JOIN_SUFFIX))
        path = settings[HL_SETTING_OUT].text;
    options->path = path && *path ? path : NULL;
    options->is_pattern = true;
    char *filled = options->path ? new_capture_fill_in(path, 0, error) : NULL;
    free(filled);
    return filled || !options->path;
}

/* The report has the rest; these are the ones that a user would want to record again for. */
static bool is_urgent(const struct limitation *limitation)
{
    static const char *const ids[] = {"own_allocator", "allocator_first", "sanitizer", "pymalloc",
                                      "running",       "deadlock",        "go",        "libc_locks",
                                      "openmp",        "unsearched"};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (strcmp(limitation->id, ids[i]) == 0)
            return true;
    return limitation->loss;
}

static void print_summary(const struct recording *recording)
{
    struct error error;
    const char *path = recording->path;
    struct profile *profile = profile_load(path, (struct feed){.totals_only = true}, &error);
    if (!profile) {
        command_warn("%s", error.text);
        return;
    }
    vec_each (limitation, &profile->limitations)
        if (is_urgent(limitation) && !(limitation->loss && *recording->warning.text))
            command_warn("%s", limitation->text);
    const struct tally *totals = &profile->totals;
    char *whole = sum_scope_text(profile), *peak = peak_scope_text(profile);
    command_warn("%s allocations, %s%s, peak %s%s; %s lock acquisitions, %s contended, wait %s%s",
                 format_metric(profile, totals, METRIC_ALLOCS).text,
                 format_metric(profile, totals, METRIC_BYTES).text, whole,
                 format_metric(profile, totals, METRIC_PEAK_BYTES).text, peak,
                 format_metric(profile, totals, METRIC_ACQUISITIONS).text,
                 format_metric(profile, totals, METRIC_CONTENDED).text,
                 format_metric(profile, totals, METRIC_WAIT_NS).text, whole);
    free(whole);
    free(peak);
    if (!profile->unmeasured[METRIC_LOST_BYTES])
        command_warn("%s lost, in %s blocks",
                     format_metric(profile, totals, METRIC_LOST_BYTES).text,
                     format_metric(profile, totals, METRIC_LOST_ALLOCS).text);
    if (!profile->unmeasured[METRIC_CPU_NS])
        command_warn("CPU %s, blocked %s", format_metric(profile, totals, METRIC_CPU_NS).text,
                     format_metric(profile, totals, METRIC_BLOCKED_NS).text);
    char *quoted = text_shell_quote(path);
    command_warn("next: heaplock report %s%s", totals->sums[SUM_LOST_ALLOCS] ? "--by lost " : "",
                 quoted);
    free(quoted);
    profile_free(profile);
}

void recording_print_outcome(const struct recording *recording)
{
    /* Neither may replace the program's status, if standard error is a closed pipe or full. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (*recording->warning.text)
        command_warn("%s", recording->warning.text);
    if (recording->path)
        print_summary(recording);
}
