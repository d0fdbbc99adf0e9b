/* Finds a write's faults while it is still being written, since shells ignore an error from close.
 *
 * It is strict only where no later bytes could set things right, and looks at little: the commit
 * is the judge of the rest. */
#ifndef CF_FS_PRECHECK_H
#define CF_FS_PRECHECK_H
#include "fs/tree/resolve.h"

/* Zeroed, it finds nothing. */
typedef struct cf_trial {
    uint64_t rows;        /* that the lines may not exceed, or 0 */
    uint64_t size, lines; /* written so far */
    uint64_t parsed;      /* bytes of whole lines that fit the type */
    cf_field field;       /* valueless if lines are not to be parsed */
} cf_trial;

/* For a column that is written from its start. */
void cf_trial_start(cf_trial *trial, const cf_snapshot *snapshot, const char *column);
/* Judges bytes that were just added to `all`. */
int cf_trial_column(cf_request *request, cf_trial *trial, cf_spool *all, uint64_t offset,
                    const void *bytes, size_t len);
/* Judges the first bytes of an append. `name` is as for cf_parser_new. */
int cf_trial_append(cf_request *request, const char *dataset, const char *name, const void *bytes,
                    size_t len);

/* How many columns a snapshot has beside this one. */
size_t cf_other_columns(const cf_snapshot *snapshot, const char *column);
#endif
