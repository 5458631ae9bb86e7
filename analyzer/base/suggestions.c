#include "base/suggestions.h"

#include "base/patterns.h"

#include <ctype.h>
#include <stdint.h>

enum { LONGEST_COMPARED = 200 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Edits, a swap of neighbours being one, to turn one text into the other, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b);
    if (a_length > LONGEST_COMPARED || b_length > LONGEST_COMPARED)
        return SIZE_MAX;
    size_t rows[3][LONGEST_COMPARED + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            row[j] = least(above[j - 1] + differ, least(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* Lower is nearer; SIZE_MAX is too far to suggest. */
static size_t remoteness(const char *wanted, const char *name)
{
    enum { PER_EDIT = 100, PART_OF_NAME = 150 };
    size_t length = strlen(wanted), best = SIZE_MAX;
    char *plain = name_without_templates(name);
    const char *last_scope = strrchr(plain, ':');
    size_t edits = edit_distance(wanted, plain);
    if (last_scope)
        edits = least(edits, edit_distance(wanted, last_scope + 1));
    if (edits <= 1 + length / 4 && edits < length)
        best = edits * PER_EDIT;
    if (length >= 3 && strcasestr(plain, wanted))
        best = least(best, PART_OF_NAME + least(strlen(plain) - length, PER_EDIT));
    free(plain);
    return best;
}

void suggestions_offer(struct suggestions *suggestions, const char *name)
{
    for (size_t i = 0; i < suggestions->count; i++)
        if (strcmp(suggestions->names[i], name) == 0)
            return;
    size_t distance = remoteness(suggestions->wanted, name), place = suggestions->count;
    if (distance == SIZE_MAX)
        return;
    for (; place > 0 && suggestions->distances[place - 1] > distance; place--) {
        if (place == SUGGESTION_LIMIT)
            continue;
        suggestions->names[place] = suggestions->names[place - 1];
        suggestions->distances[place] = suggestions->distances[place - 1];
    }
    if (place == SUGGESTION_LIMIT)
        return;
    suggestions->names[place] = name;
    suggestions->distances[place] = distance;
    suggestions->count = least(suggestions->count + 1, SUGGESTION_LIMIT);
}

char *suggestions_text(const struct suggestions *suggestions)
{
    char *text = xstrdup("");
    for (size_t i = 0; i < suggestions->count; i++) {
        bool last = i + 1 == suggestions->count;
        const char *separator = last ? " or" : ",";
        text_append(&text, "%s '%s'%s", i == 0 ? "; did you mean" : separator,
                    suggestions->names[i], last ? "?" : "");
    }
    return text;
}
