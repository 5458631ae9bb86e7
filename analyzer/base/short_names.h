/* The one rule that shortens names for display. A name that is too wide loses its template
 * arguments, then its scopes from the outermost, and then its middle. Where two names would come to
 * look alike, each keeps the word in which they differ:
 *
 *     std::vector<…Order…>::push_back    …Parser::parse_block    cc -O2…b.c…-o out
 */
#ifndef BASE_SHORT_NAMES_H
#define BASE_SHORT_NAMES_H

#include "base/text.h"

/* What a name may take where nothing else limits it. */
enum { USUAL_NAME_WIDTH = 60 };

/* The last step that may be taken. After the first, a name still works as a pattern. */
enum shortening { SHORTEN_ARGUMENTS, SHORTEN_SCOPES, SHORTEN_MIDDLE };

/* The short form of each name, in order. Free the result with short_names_free. */
char **short_names(const char *const *names, size_t count, size_t width, enum shortening last);
void short_names_free(char **names, size_t count);
/* For a name that stands alone in a sentence. Allocated. */
char *short_name(const char *name);

#endif
