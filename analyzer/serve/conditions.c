#include "serve/conditions.h"

#include "base/clock.h"
#include "model/load.h"
#include "trace/capture.h"

static const char *find_condition(const char *path)
{
    static const struct {
        const char *limitation, *word;
    } words[] = {{"damaged", "damaged"}, {"stopped", "stopped early"}, {"killed", "killed"}};
    struct profile *profile =
        profile_load(path, (struct feed){.totals_only = true, .sink.replaces_tallies = true},
                     &(struct error){""});
    if (!profile)
        return "unreadable";
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        vec_each (limitation, &profile->limitations)
            if (!found && strcmp(limitation->id, words[i].limitation) == 0)
                found = strstr(limitation->text, failure_text(HL_FAILURE_MAX_SIZE)) ? "size limit"
                                                                                    : words[i].word;
    found = found ?: profile->complete ? "" : "incomplete";
    profile_free(profile);
    return found;
}

const char *condition_of(json_t *known, const struct run *run, uint64_t deadline_ns)
{
    if (run->live)
        return NULL;
    char *key = xasprintf("%lld %llu %s", (long long)run->written_unix_ns,
                          (unsigned long long)run->size_bytes, run->name);
    if (!json_object_get(known, key) && clock_monotonic_ns() < deadline_ns)
        json_object_set_new_nocheck(known, key, json_string(find_condition(run->path)));
    const char *condition = json_string_value(json_object_get(known, key));
    free(key);
    return condition;
}
