/* A store's list of refusals, and the bytes of the writes it refused. All processes share it.
 *
 *     refused/log       a line each: time, path, cause, kept file or "-", separated by tabs
 *     refused/N-NAME    kept bytes
 *
 * Fields are escaped, so no name can forge a line. A line that names no kept file is not repeated
 * within a minute, and the oldest such lines go once the log is large. */
#ifndef CF_REFUSALS_H
#define CF_REFUSALS_H
#include "src/base/spool.h"
#include "src/store/store.h"

/* Sets room aside, so that a full disk can still be reported. */
int cf_refusals_reserve(cf_store *store, cf_error *err);
/* `bytes` may be NULL. If they cannot be kept, the line says so. */
int cf_refusals_add(cf_store *store, const char *path, const char *cause, cf_spool *bytes,
                    cf_error *err);
/* Appends the lines, oldest first. */
int cf_refusals_list(cf_store *store, cf_buf *out, cf_error *err);
/* The same, and removes just those lines, with their kept bytes. */
int cf_refusals_clear(cf_store *store, cf_buf *out, cf_error *err);
#endif
