/* Tells a store whose data must be fetched which pages a reader is coming to. It looks further
 * ahead the longer the reader keeps going, so that one who wants a few rows fetches little. */
#ifndef CF_QUERY_SCOUT_H
#define CF_QUERY_SCOUT_H
#include "src/query/cursor.h"

/* Zeroed, it has not set out. */
typedef struct cf_scout {
    cf_cursor *cursor;
    cf_slice slice;
    cf_buf ranges;              /* one that is still growing, for each of the plan's pages */
    uint64_t fragment, block;   /* where the reader should go on */
    uint64_t steps, seen, read; /* blocks that the reader took; bytes announced, and taken */
} cf_scout;

/* Follows a reader that has just taken a slice, having started from this fragment and block. */
void cf_scout_follow(cf_scout *scout, const cf_slice *slice, uint64_t fragment, uint32_t block);
void cf_scout_free(cf_scout *scout);
#endif
