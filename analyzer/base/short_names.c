#include "base/short_names.h"

#include "base/patterns.h"
#include "base/text_index.h"

#include <ctype.h>
#include <stdint.h>

#define ELLIPSIS "…"
#define ANONYMOUS_SCOPE "(anonymous namespace)"

enum { MOST_ROUNDS = 12 };

/* What becomes of each byte of a name. */
enum fate { SHOWN, TELLING, ELIDED, REMOVED };

struct entry {
    const char *name;
    size_t length;
    uint8_t *fates;
    char *text; /* the result so far; null if it is out of date */
    unsigned ordinal;
};

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte & 0x80 || (byte && strchr("_{}#$", byte));
}

static bool is_shown(const struct entry *entry, size_t at)
{
    return entry->fates[at] == SHOWN || entry->fates[at] == TELLING;
}

/* Writes the text by the fates, and returns by how much it is too wide. */
static size_t spell(struct entry *entry, size_t width)
{
    free(entry->text);
    char *out = entry->text = xcalloc(entry->length + 1, sizeof ELLIPSIS);
    bool is_in_gap = false;
    for (size_t at = 0; at < entry->length; at++) {
        if (is_shown(entry, at))
            *out++ = entry->name[at];
        else if (entry->fates[at] == ELIDED && !is_in_gap)
            out = stpcpy(out, ELLIPSIS);
        is_in_gap = entry->fates[at] == REMOVED ? is_in_gap : !is_shown(entry, at);
    }
    if (entry->ordinal)
        text_append(&entry->text, " #%u", entry->ordinal);
    size_t spelled = text_width(entry->text);
    return spelled > width ? spelled - width : 0;
}

static void drop(struct entry *entry, size_t from, size_t to, enum fate fate)
{
    for (size_t at = from; at < to; at++)
        if (entry->fates[at] == SHOWN)
            entry->fates[at] = fate;
}

/* A name may have been shortened before. Its gaps join any new ones, and what is left of a list
 * with gaps is what tells it from another. */
static void adopt_gaps(struct entry *entry)
{
    for (const char *end = entry->name, *start; (start = next_arguments(entry->name, &end));)
        if (memmem(start, (size_t)(end - start), ELLIPSIS, strlen(ELLIPSIS)))
            memset(entry->fates + (start - entry->name), TELLING, (size_t)(end - start));
    for (const char *gap = entry->name; (gap = strstr(gap, ELLIPSIS)); gap += strlen(ELLIPSIS))
        memset(entry->fates + (gap - entry->name), ELIDED, strlen(ELLIPSIS));
}

static void drop_arguments(struct entry *entry)
{
    for (const char *end = entry->name, *start; (start = next_arguments(entry->name, &end));) {
        size_t from = (size_t)(start - entry->name), to = (size_t)(end - entry->name);
        size_t open = from + strspn(start, ": ");
        if (memchr(entry->fates + from, TELLING, to - from))
            drop(entry, open + 1, to - 1, ELIDED);
        else
            drop(entry, from, to, REMOVED);
    }
}

/* Where the scope starts that ends at `end`; `end` if there is no plain one. */
static size_t scope_start(const struct entry *entry, size_t end)
{
    size_t start = end, anonymous = strlen(ANONYMOUS_SCOPE);
    if (end >= anonymous && text_starts_with(entry->name + end - anonymous, ANONYMOUS_SCOPE))
        return end - anonymous;
    while (start && (entry->fates[start - 1] == REMOVED || is_word_byte(entry->name[start - 1])))
        start--;
    return start;
}

/* Keeps that many scopes of each qualified name in the text. Returns the most that any had. */
static size_t drop_scopes(struct entry *entry, size_t kept)
{
    size_t most = 0;
    for (size_t at = entry->length, depth = 0; at >= strlen("::");) {
        size_t colons = at - strlen("::");
        bool is_mark = text_starts_with(entry->name + colons, "::") && is_shown(entry, colons);
        size_t start = is_mark ? scope_start(entry, colons) : colons;
        if (start == colons) {
            depth = 0;
            at--;
            continue;
        }
        if (++depth > kept)
            drop(entry, start, at, ELIDED);
        most = depth > most ? depth : most;
        at = start;
    }
    return most;
}

static size_t next_character(const struct entry *entry, size_t at)
{
    while (++at < entry->length && (entry->name[at] & 0xc0) == 0x80) {
    }
    return at;
}

/* The end of a name says more than its start, so the cut begins a third of the way in. What does
 * not fit even then goes from the start, and last from the telling words. */
static void drop_middle(struct entry *entry, size_t width)
{
    size_t cut = 0;
    for (size_t shown = 0; shown < width / 3 && cut < entry->length;
         cut = next_character(entry, cut))
        shown += is_shown(entry, cut);
    const size_t starts[] = {cut, 0, 0};
    for (size_t pass = 0; pass < COUNT_OF(starts); pass++) {
        size_t at = starts[pass];
        for (size_t excess; at < entry->length && (excess = spell(entry, width));) {
            for (size_t next; excess && at < entry->length; at = next) {
                next = next_character(entry, at);
                if (entry->fates[at] != SHOWN && (pass < 2 || entry->fates[at] != TELLING))
                    continue;
                memset(entry->fates + at, ELIDED, next - at);
                excess--;
            }
        }
    }
    spell(entry, width);
}

static void shorten(struct entry *entry, size_t width, enum shortening last)
{
    size_t usual = width < USUAL_NAME_WIDTH ? width : USUAL_NAME_WIDTH;
    if (!entry->ordinal && text_width(entry->name) <= usual) {
        entry->text = xstrdup(entry->name);
        return;
    }
    if (!spell(entry, usual))
        return;
    adopt_gaps(entry);
    drop_arguments(entry);
    size_t scopes = last >= SHORTEN_SCOPES ? drop_scopes(entry, SIZE_MAX) : 0;
    while (spell(entry, width) && scopes)
        drop_scopes(entry, --scopes);
    if (last == SHORTEN_MIDDLE)
        drop_middle(entry, width);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    return strcmp(a->text, b->text) ?: strcmp(a->name, b->name);
}

static void start_again(struct entry *entry)
{
    for (size_t at = 0; at < entry->length; at++)
        entry->fates[at] = entry->fates[at] == TELLING ? TELLING : SHOWN;
    free(entry->text);
    entry->text = NULL;
}

static void keep_word_at(struct entry *entry, size_t at)
{
    size_t start = at, end = at;
    while (start && is_word_byte(entry->name[start - 1]))
        start--;
    while (is_word_byte(entry->name[end]))
        end++;
    end += end == start && end < entry->length;
    memset(entry->fates + start, TELLING, end - start);
}

/* For sorted names that look alike. Those that no word tells apart are numbered in the end. */
static void tell_apart(struct entry **first, struct entry **last, bool by_number)
{
    size_t shared = 0;
    while ((*first)->name[shared] == (*last)->name[shared])
        shared++;
    unsigned ordinal = 1;
    for (struct entry **entry = first; entry <= last; entry++) {
        ordinal += entry > first && strcmp(entry[-1]->name, (*entry)->name) != 0;
        if (by_number)
            (*entry)->ordinal = ordinal;
        else
            keep_word_at(*entry, shared);
        start_again(*entry);
    }
}

/* Lists the entries whose text is another's too, and returns how many. */
static size_t list_lookalikes(struct entry *entries, size_t count, struct entry **list)
{
    struct text_index texts = {0};
    /* By text; null once it is listed. */
    struct entry **firsts = xcalloc(count, sizeof(struct entry *));
    size_t distinct = 0;
    size_t listed = 0;
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        struct text_search search = text_index_find(&texts, entry->text, strlen(entry->text));
        if (!search.number) {
            text_index_add(&texts, search, entry->text);
            firsts[distinct++] = entry;
            continue;
        }
        if (firsts[search.number - 1])
            list[listed++] = firsts[search.number - 1];
        firsts[search.number - 1] = NULL;
        list[listed++] = entry;
    }
    free(firsts);
    text_index_free(&texts);
    return listed;
}

static bool tell_all_apart(struct entry *entries, size_t all, bool by_number)
{
    struct entry **sorted = (struct entry **)xcalloc(all, sizeof(struct entry *));
    size_t count = list_lookalikes(entries, all, sorted);
    bool any = false;
    qsort((void *)sorted, count, sizeof(struct entry *), compare_entries);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(sorted[end]->text, sorted[first]->text) == 0)
            end++;
        if (strcmp(sorted[first]->name, sorted[end - 1]->name) != 0) {
            tell_apart(sorted + first, sorted + end - 1, by_number);
            any = true;
        }
    }
    free((void *)sorted);
    return any;
}

char **short_names(const char *const *names, size_t count, size_t width, enum shortening last)
{
    struct entry *entries = xcalloc(count, sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(names[i]);
        entries[i] = (struct entry){names[i], length, .fates = xcalloc(length + 1, 1)};
    }
    for (unsigned round = 1;; round++) {
        for (size_t i = 0; i < count; i++)
            if (!entries[i].text)
                shorten(&entries[i], width, last);
        if (round > MOST_ROUNDS || !tell_all_apart(entries, count, round == MOST_ROUNDS))
            break;
    }
    char **texts = (char **)xcalloc(count, sizeof *texts);
    for (size_t i = 0; i < count; i++) {
        texts[i] = entries[i].text;
        free(entries[i].fates);
    }
    free(entries);
    return texts;
}

void short_names_free(char **names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(names[i]);
    free((void *)names);
}

char *short_name(const char *name)
{
    return text_width(name) > USUAL_NAME_WIDTH ? name_without_templates(name) : xstrdup(name);
}
