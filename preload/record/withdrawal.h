/* Takes back the hooks for functions that no loaded library has. The loader then passes over them:
 * a program that tests for one finds none, and a library that is loaded later may bring its own. */
#ifndef RECORD_WITHDRAWAL_H
#define RECORD_WITHDRAWAL_H

/* Calls to withdraw go between these two. */
void withdrawal_begin(void);
void withdrawal_end(void);
void withdraw(const char *name);

#endif
