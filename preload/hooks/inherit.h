/* Passes the recorder on to a program that is started with an environment that lacks it. The child
 * removes what was added, and so sees the environment that it was given. */
#ifndef HOOKS_INHERIT_H
#define HOOKS_INHERIT_H

#include "sys/base.h"

/* From the constructor: remembers our variables, and hides those that were added. */
void inherit_init(void);

/* Words of space that inherit_complete needs, or 0 if the environment will do as it is. */
size_t inherit_words_needed(char *const *environment);
char **inherit_complete(char *const *environment, char **space);

/* Declares `name`: the environment to start a program with. It is on the stack, since this may be
 * a vfork child. */
#define DECLARE_INHERITED(name, environment)                                                       \
    size_t name##_words = inherit_words_needed(environment);                                       \
    char *name##_space[name##_words + 1];                                                          \
    char *const *name = name##_words ? inherit_complete(environment, name##_space) : (environment)

#endif
