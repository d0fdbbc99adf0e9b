/* Durations as ISO 8601 text, such as PT1H30M0.5S. parse.h reads them. */
#ifndef CF_DURATION_H
#define CF_DURATION_H
#include <stdint.h>

/* Writes at most 40 bytes, and returns the end of the text. */
char *cf_duration_put(char *to, int64_t ticks, unsigned scale);
#endif
