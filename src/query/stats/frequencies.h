/* How often each value of a column occurs, as long as there are few. Past that, only an estimate of
 * how many there are. Zeroed, a tally is closed. */
#ifndef CF_QUERY_FREQUENCIES_H
#define CF_QUERY_FREQUENCIES_H
#include "codec/core/vector.h"

#define CF_FREQUENCIES_VALUES 65536U
/* Of a longer string, only this much is kept, and a hash tells it from others. */
#define CF_FREQUENCIES_BYTES 64U

typedef struct cf_frequencies {
    cf_vector values; /* each once, as they came; a nested one is left empty */
    uint64_t *counts;
    bool overflowed; /* those two are void */
    struct cf_frequencies_slot *slots;
    size_t mask;
    uint8_t *registers;
} cf_frequencies;

/* For at most `most` values in all. These return 0 or -ENOMEM. */
int cf_frequencies_open(cf_frequencies *tally, cf_type type, uint64_t most);
/* Adds the values, among at most CF_PAGE_ROWS, that are not null. */
int cf_frequencies_add(cf_frequencies *tally, const cf_vector *values);
uint64_t cf_frequencies_distinct(const cf_frequencies *tally);
void cf_frequencies_close(cf_frequencies *tally);
#endif
