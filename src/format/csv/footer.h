/* Finds where the notes after a table start.
 *
 * A last row that was cut short looks much like a footer, and to drop it would hide the damage. So
 * a footer must start with a line that shows some sign of being prose. */
#ifndef CF_FORMAT_FOOTER_H
#define CF_FORMAT_FOOTER_H
#include "src/format/csv/profile.h"

/* `tail` is the end of the file, in whole lines. Sets *len to the bytes of its footer, which may be
 * none. Returns 0 or -ENOMEM. */
int cf_footer_find(const cf_profile *profile, cf_syntax syntax, cf_bytes tail, size_t *len);
/* Sets *len to the bytes of the last so many lines, and returns whether `tail` has them all. */
bool cf_footer_of_lines(cf_bytes tail, uint64_t lines, size_t *len);
#endif
