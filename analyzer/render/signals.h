/* An evaluation as text or JSON. */
#ifndef RENDER_SIGNALS_H
#define RENDER_SIGNALS_H

#include "analysis/signals.h"
#include "render/json.h"
#include "render/table.h"

/* {schema, limitations, signals: [{id, label, confidence, pid, command, summary, action,
 *  evidence: {KEY: number}, site_metric, sites: [{name, location, value, share_pct}]}]} */
json_t *evaluation_json(const struct evaluation *evaluation);
void render_evaluation(const struct output *out, const struct evaluation *evaluation);

#endif
