#include "src/dataset/change.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/dataset/properties.h"
#include "src/files/paths.h"

cf_change cf_change_begin(cf_store *store, const char *dataset, unsigned flags)
{
    return (cf_change){.store = store, .dataset = dataset, .flags = flags};
}

static int start_dataset(cf_change *change, cf_error *err)
{
    cf_paths_begin(change->txn);
    cf_txn_record(change->txn, change->action, change->message);
    return cf_check(err, cf_schema_copy(&change->before, cf_txn_schema(change->txn)));
}

int cf_change_lock(cf_change *change, unsigned flags, cf_error *err)
{
    if (change->txn)
        return cf_paths_refresh(change->txn, err);
    int rc = cf_txn_begin(change->store, change->dataset, change->flags | flags, &change->txn, err);
    if (rc < 0 || (rc = start_dataset(change, err)) < 0)
        return rc;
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

static int announce_type(cf_change *change, const cf_field *old, const cf_field *field,
                         cf_error *err)
{
    char from[CF_TYPE_NAME_MAX], to[CF_TYPE_NAME_MAX];
    cf_buf line = {0};
    int rc = cf_buf_printf(&line, "column %s changed from %s to %s\n", field->name,
                           cf_type_name(old->type, from), cf_type_name(field->type, to));

    if (rc == 0 && change->notes)
        rc = cf_buf_printf(change->notes, "%s", cf_buf_text(&line));
    rc = rc < 0 ? cf_check(err, rc) : cf_change_note_report(change, cf_buf_text(&line), err);
    cf_buf_free(&line);
    return rc;
}

/* Says which columns have another type than they had under their name, and records when each
 * column changed. Columns mostly keep their order, so each search starts where the last one ended.
 */
static int compare_columns(cf_change *change, cf_error *err)
{
    const cf_schema *before = &change->before, *after = cf_txn_schema(change->txn);
    bool upkeep = change->op == CF_OP_COMPACT,
         dated = upkeep || !cf_column_times_follow_rows(change->txn);
    int rc = dated ? cf_column_times_keep(change->txn, err) : 0;

    for (size_t i = 0, at = 0; rc == 0 && !upkeep && i < after->count; i++) {
        const cf_field *field = &after->fields[i], *old = NULL;
        for (size_t tried = 0; !old && tried < before->count;
             tried++, at = (at + 1) % before->count)
            old = strcmp(before->fields[at].name, field->name) == 0 ? &before->fields[at] : NULL;
        bool retyped = old && !cf_type_equal(old->type, field->type);
        if (retyped && !cf_type_is_valueless(old->type) && change->op != CF_OP_ALTER)
            rc = announce_type(change, old, field, err);
        if (rc == 0 && dated &&
            (!old || old->id != field->id || retyped || change->op == CF_OP_RESTORE ||
             cf_txn_touched(change->txn, field->id)))
            rc = cf_column_time_set(change->txn, field->id, err);
    }
    return rc;
}

/* Keeps what must hold of every version, whichever steps made it. */
static int complete(cf_change *change, cf_error *err)
{
    cf_counts *counts = &change->counts;
    uint64_t rows = cf_snapshot_version(cf_txn_snapshot(change->txn))->rows;
    int rc = cf_paths_refresh(change->txn, err);

    counts->unchanged = rows - CF_MIN(rows, counts->added + counts->changed);
    return rc < 0 ? rc : compare_columns(change, err);
}

static int commit(cf_change *change, cf_error *err)
{
    if (!change->changed) {
        change->counts.unchanged = cf_txn_head(change->txn)->rows;
        return change->unversioned && !change->dry_run ? cf_txn_commit_unversioned(change->txn, err)
                                                       : 0;
    }
    int rc = complete(change, err);
    if (rc < 0 || change->dry_run)
        return rc;
    if ((rc = cf_txn_commit(change->txn, change->op, cf_buf_text(&change->detail), err)) < 0)
        return rc;
    change->version = cf_snapshot_version(cf_txn_snapshot(change->txn))->number;
    change->time = cf_txn_time(change->txn);
    return 0;
}

int cf_change_switch(cf_change *change, const char *dataset, unsigned flags, cf_error *err)
{
    int rc = complete(change, err);

    if (rc == 0)
        rc = cf_txn_switch(change->txn, change->op, cf_buf_text(&change->detail), dataset,
                           change->flags | flags, err);
    if (rc < 0)
        return rc;
    cf_buf_clear(&change->detail);
    change->dataset = dataset;
    change->changed = false;
    return start_dataset(change, err);
}

int cf_change_commit(cf_change *change, int rc, cf_error *err)
{
    if (rc >= 0 && change->txn)
        rc = commit(change, err);
    cf_txn_end(change->txn);
    change->txn = NULL;
    change->changed = false;
    cf_buf_free(&change->detail);
    cf_schema_free(&change->before);
    return rc;
}
