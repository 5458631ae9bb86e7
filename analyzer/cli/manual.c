/* Manual pages, in roff, from the same tables as the help. */
#include "cli/arguments.h"

#include "heaplock/settings.h"

#include <errno.h>
#include <sys/stat.h>

/* As text, whatever it starts with. */
static void put_line(FILE *page, const char *text, size_t length)
{
    fputs("\\&", page);
    for (const char *at = text; at < text + length; at++) {
        const char *escaped = *at == '\\'   ? "\\e"
                              : *at == '-'  ? "\\-"
                              : *at == '\'' ? "\\(aq"
                              : *at == '`'  ? "\\(ga"
                                            : NULL;
        escaped ? fputs(escaped, page) : fputc(*at, page);
    }
    fputc('\n', page);
}

__attribute__((format(printf, 2, 3))) static void put(FILE *page, const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    put_line(page, text, strlen(text));
    free(text);
}

/* Indented lines are tables or examples, and keep their shape. */
static void put_description(FILE *page, const char *text)
{
    bool was_indented = false;
    for (size_t length = 0; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        bool is_indented = *text == ' ';
        if (is_indented != was_indented)
            fputs(is_indented ? ".nf\n" : ".fi\n", page);
        was_indented = is_indented;
        length ? put_line(page, text, length) : (void)fputs(".PP\n", page);
    }
    if (was_indented)
        fputs(".fi\n", page);
}

static void put_term(FILE *page, const char *term, const char *meaning)
{
    fputs(".TP\n.B\n", page);
    put(page, "%s", term);
    put(page, "%s", meaning);
}

static void put_heading(FILE *page, const char *name, const char *summary)
{
    fprintf(page, ".TH %s 1 %s \"heaplock %s\" \"heaplock manual\"\n.nh\n.ad l\n.SH NAME\n%s \\- ",
            name, HEAPLOCK_RELEASE_DATE, HEAPLOCK_VERSION, name);
    put(page, "%s", summary);
    fputs(".SH SYNOPSIS\n", page);
}

static void put_command(FILE *page, const char *name, const struct command *command)
{
    put_heading(page, name, command->summary);
    put(page, "heaplock %s [OPTION...] %s", command->name, command->operands);
    fputs(".SH DESCRIPTION\n", page);
    put_description(page, command->description ?: command->summary);
    if (command->defaults_to_newest)
        put_description(page, "\n" HELP_ON_NEWEST);
    fputs(".SH OPTIONS\n", page);
    option_set options = command_options(command);
    vec_each (option, &options) {
        char *usage = help_option_usage(*option);
        if (!(*option)->is_refused)
            put_term(page, usage + strspn(usage, " "), (*option)->help);
        free(usage);
    }
    vec_free(&options);
    fputs(".SH SEE ALSO\n.BR heaplock (1)\n", page);
}

static void put_overview(FILE *page)
{
    put_heading(page, "heaplock", "profile the heap, locks and threads of an unmodified program");
    put(page, "heaplock COMMAND [OPTION...] [OPERAND...]");
    fputs(".SH DESCRIPTION\n", page);
    put_description(page, HELP_INTRODUCTION "\n" HELP_ON_STARTING);
    fputs(".SH COMMANDS\n", page);
    for (const struct command *const *command = command_table; *command; command++) {
        fprintf(page, ".TP\n.BR heaplock\\-%s (1)\n", (*command)->name);
        put(page, "%s", (*command)->summary);
    }
    fputs(".SH METRICS\n", page);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        put_term(page, metric_table[metric].key, metric_table[metric].help);
    fputs(".SH ENVIRONMENT\nThese also apply where libheaplock.so is in LD_PRELOAD,\n"
          "apart from HEAPLOCK_KEEP and those for CPU samples.\n",
          page);
    for (int setting = 0; setting < HL_SETTINGS; setting++) {
        char *meaning = xasprintf("as heaplock record --%s", hl_setting_info(setting)->option);
        put_term(page, hl_setting_info(setting)->variable, meaning);
        free(meaning);
    }
    fputs(".SH EXIT STATUS\n", page);
    put(page, HELP_ON_STATUS);
    fputs(".SH SEE ALSO\nThe full manual is installed in share/doc/heaplock.\n", page);
}

/* With no command, the overview. */
static bool write_page(const char *folder, const struct command *command)
{
    char *name = command ? xasprintf("heaplock-%s", command->name) : xstrdup("heaplock");
    char *path = xasprintf("%s/%s.1", folder, name);
    FILE *page = fopen(path, "we");
    if (page)
        command ? put_command(page, name, command) : put_overview(page);
    bool written = page && fclose(page) == 0;
    if (!written)
        command_warn("cannot write %s: %s; name a folder that you may write to", path,
                     strerror(errno));
    free(path);
    free(name);
    return written;
}

bool help_write_manual(const char *folder)
{
    mkdir(folder, 0777);
    bool written = write_page(folder, NULL);
    for (const struct command *const *command = command_table; written && *command; command++)
        written = write_page(folder, *command);
    return written;
}
