/* Lines of files that people type, or paste from a web page. */
#ifndef BASE_TYPED_TEXT_H
#define BASE_TYPED_TEXT_H

/* These two change the text, and return where it now starts. */
char *typed_text_trim(char *text);
/* Trims it, drops a byte order mark, and makes no-break spaces plain. */
char *typed_text_tidy(char *text);
/* Less a pair of straight or curly quotes around it. Allocated. */
char *typed_text_unquoted(const char *value);

#endif
