/* Finds a write's faults while it is still being written, since shells ignore an error from close.
 *
 * It is strict only where no later bytes could set things right, and looks at little: the commit
 * is the judge of the rest. */
#ifndef CF_FS_PRECHECK_H
#define CF_FS_PRECHECK_H
#include "fs/tree/resolve.h"

/* Zeroed, it finds nothing. */
typedef struct cf_precheck {
    uint64_t rows;        /* that the lines may not exceed, or 0 */
    bool in_view;         /* they are those of a view */
    uint64_t size, lines; /* written so far */
    uint64_t parsed;      /* bytes of whole lines that fit the type */
    cf_field field;       /* valueless if lines are not to be parsed */
} cf_precheck;

/* For a column that is written from its start. */
void cf_precheck_start(cf_precheck *precheck, const cf_snapshot *snapshot, const char *column);
/* Judges bytes that were just added to `all`. */
int cf_precheck_column(cf_request *request, cf_precheck *precheck, cf_spool *all, uint64_t offset,
                       const void *bytes, size_t len);
/* Judges the first bytes of an append. `name` is as for cf_parser_new. */
int cf_precheck_append(cf_request *request, const char *dataset, const char *name,
                       const void *bytes, size_t len);

/* Judges the first bytes of a `>>` that follows the removal of a table file, and so replaces the
 * rows. They must start with a header, and are refused if they look like one more row. */
int cf_precheck_header(cf_request *request, const char *dataset, const char *name,
                       const void *bytes, size_t len);

/* Refuses the t.csv.gz that gzip, xz or zstd writes beside the t.csv that it reads, since importing
 * that would infer the types again. */
int cf_precheck_compressing(cf_request *request, const char *dataset, const char *name);

/* How many columns a snapshot has beside this one. */
size_t cf_other_columns(const cf_snapshot *snapshot, const char *column);
#endif
