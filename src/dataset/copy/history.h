/* A dataset's history as bytes: the one form in which versions pass between stores and lie in
 * buckets. docs/format-bucket.md has the layout.
 *
 * A history is whole, or an increment on a version that its receiver has. It names data files by
 * id and holds none of their bytes. A version keeps its uid in every store, and its number too
 * unless the receiver's own versions are in the way. */
#ifndef CF_DATASET_HISTORY_H
#define CF_DATASET_HISTORY_H
#include "src/base/idset.h"
#include "src/manifest/catalog.h"
#include "src/store/store.h"

/* Zeroed, it is empty. */
typedef struct cf_history {
    cf_buf records;
    cf_buf tags;    /* all of the dataset's, whichever versions are exported */
    cf_idset files; /* that the records need */
} cf_history;

void cf_history_free(cf_history *history);

/* Versions [first, last], as far as they exist, for a receiver that has `since` unless that is 0.
 */
typedef struct cf_history_span {
    int64_t dataset, since, first, last;
} cf_history_span;

/* Adds to an empty history. Fails with -ESTALE if `since` or `last` has been vacuumed. */
int cf_history_export(cf_store *store, cf_history_span span, cf_history *out, cf_error *err);
/* Appends the dataset's tags alone. */
int cf_history_tags(cf_store *store, int64_t dataset, cf_buf *out, cf_error *err);

typedef struct cf_history_import {
    const char *dataset;
    cf_bytes records, tags; /* untrusted; either may be empty */
    /* If set, only the last version is taken, as a new one with this account in the log. */
    const char *forced;
    bool replica;  /* numbers must be kept, other tags go, and nothing is synced */
    bool relocate; /* blob content that is here already is henceforth read where the records say */
    /* Enters the data files, in the same transaction. May be NULL. */
    int (*enter_files)(void *context, cf_error *err);
    void *context;
    /* Results: */
    uint64_t versions, tags_set, tags_moved;
    int64_t newest;
} cf_history_import;

/* Adds the versions that follow the dataset's newest, and sets the tags of versions that it then
 * has. Fails with -ESTALE, changing nothing, if the history does not lead on from that version. */
int cf_history_apply(cf_store *store, cf_history_import *import, cf_error *err);
#endif
