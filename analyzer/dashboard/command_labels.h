/* Short commands that show how processes differ. */
#ifndef DASHBOARD_COMMAND_LABELS_H
#define DASHBOARD_COMMAND_LABELS_H

#include "model/profile.h"

/* By image. A long command loses the words that most commands of its program have, and the folders
 * of the rest. Free the result with short_names_free. */
char **command_labels(const struct profile *profile);

#endif
