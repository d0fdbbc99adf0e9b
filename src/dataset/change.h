/* The only way to change a store: begin with what must still be true, take any number of steps,
 * and commit one version.
 *
 *     cf_change change = cf_change_begin(store, "trips", CF_TXN_DURABLE);
 *     change.expect = cf_expect_rows(id, version, NULL);
 *     int rc = cf_change_drop_column(&change, "tip", err);
 *     if (rc == 0)
 *         rc = cf_change_rename_column(&change, "total", "fare", err);
 *     return cf_change_commit(&change, rc, err);
 *
 * The steps are in the other headers of this folder. A step prepares what it can and then takes the
 * write lock, which the change holds until its commit. A change belongs to one thread. */
#ifndef CF_DATASET_CHANGE_H
#define CF_DATASET_CHANGE_H
#include "src/dataset/expect.h"
#include "src/table/write/txn.h"

/* What became of the rows. */
typedef struct cf_counts {
    uint64_t added, changed, removed, unchanged;
} cf_counts;

typedef struct cf_change {
    cf_store *store;
    const char *dataset;
    unsigned flags; /* 0 or CF_TXN_DURABLE */
    /* The caller may set these before the first step. What they point to outlives the change. */
    cf_expect expect;
    const char *message; /* for the log, or NULL */
    int64_t action;      /* shared by the versions that `restore` undoes together, or 0 */
    bool dry_run;        /* the steps run, and nothing is committed */
    cf_buf *notes;       /* unless NULL, takes a line for each thing that the writer should know */
    /* These may be read after the commit. */
    int64_t version;  /* that it made, or 0 */
    int64_t time;     /* of that version */
    cf_counts counts; /* of the steps that write tables and rows */
    /* The rest belongs to the steps. */
    cf_txn *txn;
    cf_op op;
    cf_buf detail;
    cf_schema before;
    bool changed;
    bool unversioned; /* something was changed that no version holds */
} cf_change;

/* Takes no lock, and cannot fail. */
cf_change cf_change_begin(cf_store *store, const char *dataset, unsigned flags);
/* Ends the change, and returns the outcome. It commits unless `rc`, the steps' result, is a
 * failure. If no step changed anything, there is no new version. */
int cf_change_commit(cf_change *change, int rc, cf_error *err);

/* ---- For those who write a step ---- */

/* Sets change->txn, unless an earlier step has: takes the lock and checks the expectation. `flags`
 * are further ones of cf_txn_begin. */
int cf_change_lock(cf_change *change, unsigned flags, cf_error *err);
/* Says what the step changed, unless `rc`, which it returns, is a failure. The first step that does
 * so gives the version its operation. */
int cf_change_note(cf_change *change, int rc, cf_op op, cf_error *err, const char *format, ...)
    CF_PRINTF(5);
/* Adds each line of a reader's report, which may be NULL, to the last note. */
int cf_change_note_report(cf_change *change, const char *report, cf_error *err);
/* Goes on with another dataset. Both get a version, or neither does. */
int cf_change_switch(cf_change *change, const char *dataset, unsigned flags, cf_error *err);
#endif
