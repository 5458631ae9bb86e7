/* Passes the recorder on to a program that is started with an environment that lacks it, or has
 * another library before it. The child removes what was added, and so sees the environment that it
 * was given. */
#ifndef HOOKS_INHERIT_H
#define HOOKS_INHERIT_H

#include "sys/base.h"

#include "heaplock/format/trace.h"

/* From the constructor: remembers our variables, and hides those that were added. */
void inherit_init(void);

/* What would keep a program that is started now from being recorded. */
enum hl_obstacle inherit_obstacle(void);

/* Words of space that inherit_complete needs, or 0 if the environment will do as it is. */
size_t inherit_words_needed(char *const *environment, enum hl_obstacle obstacle);
char **inherit_complete(char *const *environment, enum hl_obstacle obstacle, char **space);

/* Declares `obstacle`, and `inherited`: the environment to start a program with. It is on the
 * stack, since this may be a vfork child. */
#define DECLARE_INHERITED(environment)                                                             \
    enum hl_obstacle obstacle = inherit_obstacle();                                                \
    size_t words = inherit_words_needed(environment, obstacle);                                    \
    char *space[words + 1];                                                                        \
    char *const *inherited = words ? inherit_complete(environment, obstacle, space) : (environment)

#endif
