/* The one transaction: it makes the next version of one dataset, whole or not at all.
 *
 * It holds the store's write lock and belongs to the thread that began it, which must not begin
 * another meanwhile. After any failure, only cf_txn_end may follow. */
#ifndef CF_TABLE_TXN_H
#define CF_TABLE_TXN_H
#include "src/store/datafile.h"
#include "src/table/layout/snapshot.h"

typedef struct cf_txn cf_txn;

enum {
    CF_TXN_CREATE = 1,  /* a missing or dropped dataset starts empty, instead of -ENOENT */
    CF_TXN_DURABLE = 2, /* the commit survives a power cut */
    CF_TXN_FREES = 4,   /* a removal, which may use the store's reserved room */
    CF_TXN_TYPED = 8    /* new values are typed, not text: widening may change how old ones print */
};

int cf_txn_begin(cf_store *store, const char *dataset, unsigned flags, cf_txn **out, cf_error *err);
/* `detail` is the log's account of the change; it may be NULL. */
int cf_txn_commit(cf_txn *txn, cf_op op, const char *detail, cf_error *err);
/* Commits what was changed beside the versions, such as a tag, and leaves the draft out. */
int cf_txn_commit_unversioned(cf_txn *txn, cf_error *err);
/* Completes the draft as a commit would, and goes on with another dataset, under other flags. */
int cf_txn_switch(cf_txn *txn, cf_op op, const char *detail, const char *dataset, unsigned flags,
                  cf_error *err);
/* Rolls back unless committed, and frees. Accepts NULL. */
void cf_txn_end(cf_txn *txn);

/* The version being written, with the changes so far. Only this thread may read the manifest
 * through it, only until the end, and nothing may be cached under its number. */
cf_snapshot *cf_txn_snapshot(cf_txn *txn);
/* Whether the dataset was missing or dropped when the transaction began. */
bool cf_txn_is_new(const cf_txn *txn);
bool cf_txn_is_typed(const cf_txn *txn);
/* The version before the draft. That of a missing dataset is a drop, numbered 0. */
const cf_version *cf_txn_head(const cf_txn *txn);

/* What the version records of its making. The message, or NULL, must last until the commit. */
void cf_txn_record(cf_txn *txn, int64_t action, const char *message);
/* The version's time, which the first call fixes. */
int64_t cf_txn_time(cf_txn *txn);
/* Whether any of a column's cells was set. */
bool cf_txn_touched(const cf_txn *txn, uint32_t column);

/* The id of the column that an index outside the table describes, or 0; its keeper sets it. It
 * becomes CF_INDEX_STALE when that column's values are replaced, or their addresses. */
uint32_t *cf_txn_indexed(cf_txn *txn);

/* The draft's schema, to change in place: names, order and settings, but not types. */
cf_schema *cf_txn_schema(cf_txn *txn);
/* Says that the draft has the same rows as before, however it was written. */
void cf_txn_keep_rows(cf_txn *txn);
/* Makes the draft what an earlier version was, as the transaction's first change. */
int cf_txn_restore(cf_txn *txn, const cf_version *old, cf_error *err);
/* A data file, made on first use, that is synced before the commit and removed without one. */
int cf_txn_file(cf_txn *txn, cf_datafile **out, cf_error *err);
/* Takes another file to treat so, also on failure. */
int cf_txn_adopt(cf_txn *txn, cf_datafile *file, cf_error *err);
#endif
