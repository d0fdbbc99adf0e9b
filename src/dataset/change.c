#include "src/dataset/change.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/files/paths.h"

cf_change cf_change_begin(cf_store *store, const char *dataset, unsigned flags)
{
    return (cf_change){.store = store, .dataset = dataset, .flags = flags};
}

int cf_change_lock(cf_change *change, unsigned flags, cf_error *err)
{
    if (change->txn)
        return cf_paths_refresh(change->txn, err);
    int rc = cf_txn_begin(change->store, change->dataset, change->flags | flags, &change->txn, err);
    if (rc < 0)
        return rc;
    cf_paths_begin(change->txn);
    return cf_expect_check(&change->expect, cf_txn_snapshot(change->txn), cf_txn_head(change->txn),
                           err);
}

int cf_change_note(cf_change *change, int rc, cf_op op, cf_error *err, const char *format, ...)
{
    char *words;
    va_list args;

    if (rc < 0)
        return rc;
    va_start(args, format);
    rc = vasprintf(&words, format, args);
    va_end(args);
    if (rc < 0)
        return cf_check(err, -ENOMEM);
    rc = cf_buf_printf(&change->detail, "%s%s", change->changed ? "; " : "", words);
    free(words);
    if (!change->changed)
        change->op = op;
    change->changed = true;
    return cf_check(err, rc);
}

int cf_change_note_report(cf_change *change, const char *report, cf_error *err)
{
    while (report && *report) {
        size_t len = strcspn(report, "\n");
        if (len)
            cf_buf_printf(&change->detail, "; %.*s", (int)len, report);
        report += len + (report[len] == '\n');
    }
    return cf_check(err, change->detail.failed ? -ENOMEM : 0);
}

/* Keeps what must hold of every version, whichever steps made it. */
static int complete(cf_change *change, cf_error *err)
{
    return cf_paths_refresh(change->txn, err);
}

int cf_change_switch(cf_change *change, const char *dataset, unsigned flags, cf_error *err)
{
    int rc = complete(change, err);

    if (rc == 0)
        rc = cf_txn_switch(change->txn, change->op, cf_buf_text(&change->detail), dataset,
                           change->flags | flags, err);
    if (rc < 0)
        return rc;
    cf_paths_begin(change->txn);
    cf_buf_clear(&change->detail);
    change->dataset = dataset;
    change->changed = false;
    return 0;
}

int cf_change_commit(cf_change *change, int rc, cf_error *err)
{
    bool commits = rc >= 0 && change->changed;

    if (commits)
        rc = complete(change, err);
    if (commits && rc == 0 && !change->dry_run) {
        rc = cf_txn_commit(change->txn, change->op, cf_buf_text(&change->detail), err);
        change->version = rc < 0 ? 0 : cf_snapshot_version(cf_txn_snapshot(change->txn))->number;
    }
    cf_txn_end(change->txn);
    change->txn = NULL;
    change->changed = false;
    cf_buf_free(&change->detail);
    return rc;
}
