#include "src/dataset/files/add.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "src/base/io.h"
#include "src/dataset/files/add_state.h"
#include "src/files/file_rows.h"
#include "src/files/gather.h"
#include "src/files/paths.h"
#include "src/format/report.h"

#define COLUMN_MODE 0755
/* Fewer files leave too little behind to be worth a pass over the manifest. */
#define SETTLE_FILES 16

int cf_add_open_stored(cf_store *store, const char *dataset, cf_snapshot **out, cf_error *err)
{
    int rc = cf_snapshot_open(store, dataset, 0, out, err);

    return rc == -ENOENT ? cf_name_check("dataset", dataset, err) : rc;
}

int cf_add_commit_content(cf_change *change, cf_content_writer *writer, cf_error *err)
{
    int rc = cf_change_lock(change, CF_TXN_CREATE, err);

    if (rc == 0)
        rc = cf_content_writer_commit(writer, change->txn, err);
    return CF_MIN(rc, 0);
}

int cf_add_enter(cf_change *change, const char *column, cf_file_set *set, bool removes,
                 cf_set_outcome *out, cf_error *err)
{
    const cf_field *field = cf_schema_find(cf_txn_schema(change->txn), column);
    bool is_new = !field;
    uint32_t id = field ? field->id : 0;

    int rc = is_new ? cf_blob_column_add(change->txn, column, COLUMN_MODE, &id, err)
                    : cf_blob_column_find(cf_txn_snapshot(change->txn), column, &field, err);
    if (rc == 0)
        rc = cf_paths_refresh(change->txn, err);
    if (rc == 0)
        rc = cf_file_set_enter(set, change->txn, id, removes, out, err);
    out->differs |= is_new;
    return cf_fail_in(err, rc, "%s/%s", change->dataset, column);
}

static const char *name_of(const cf_add *add)
{
    return add->source ? add->source : "the input";
}

static int gather(cf_store *store, const cf_add *add, cf_gather *into, cf_error *err)
{
    int fd = add->source ? open(add->source, O_RDONLY | O_CLOEXEC) : add->fd;
    struct stat status;
    int rc =
        fd < 0 || fstat(fd, &status) < 0 ? cf_fail_errno(err, "cannot read %s", name_of(add)) : 1;

    if (rc == 1)
        rc = cf_fail_in(err,
                        (S_ISDIR(status.st_mode) ? cf_gather_directory
                                                 : cf_gather_archive)(into, store, fd, err),
                        "%s", name_of(add));
    if (add->source)
        cf_io_close(fd);
    return rc;
}

static int note(cf_change *change, const cf_add *add, const cf_set_outcome *outcome,
                const cf_buf *notes, cf_error *err)
{
    const char *name = name_of(add), *slash = strrchr(name, '/');
    int rc =
        change->notes ? cf_check(err, cf_buf_printf(change->notes, "%s", cf_buf_text(notes))) : 0;

    change->counts =
        (cf_counts){outcome->added, outcome->changed, outcome->removed, outcome->unchanged};
    if (rc < 0 || !outcome->differs)
        return rc;
    rc = cf_change_note(change, rc, CF_OP_WRITE_FILE, err,
                        "%s/ from %s: %" PRIu64 " file%s added, %" PRIu64 " changed, %" PRIu64
                        " removed",
                        add->column, slash && slash[1] ? slash + 1 : name, outcome->added,
                        cf_plural(outcome->added), outcome->changed, outcome->removed);
    return rc < 0 ? rc : cf_change_note_report(change, cf_buf_text(notes), err);
}

int cf_change_add_files(cf_change *change, const cf_add *add, cf_error *err)
{
    cf_content_writer *writer = NULL;
    cf_snapshot *stored = NULL;
    cf_set_outcome outcome = {0};
    cf_file_set set = {0};
    cf_buf notes = {0};
    _Atomic uint64_t done = 0;

    int rc = cf_add_open_stored(change->store, change->dataset, &stored, err);
    if (rc == 0 && stored && !change->txn)
        rc = cf_expect_precheck(&change->expect, change->store, change->dataset, err);
    if (rc == 0)
        rc = cf_content_writer_new_lengthy(change->store, change->txn, &writer, err);
    if (rc == 0)
        rc = cf_fail_in(err, cf_file_set_open(&set, writer, stored, add->column, err), "%s",
                        change->dataset);
    if (rc == 0)
        rc = gather(change->store, add,
                    &(cf_gather){&set, add->done ? add->done : &done, .notes = &notes}, err);
    if (rc == 0 && (rc = cf_content_writer_finish(writer, err)) == 0)
        rc = cf_add_commit_content(change, writer, err);
    cf_content_writer_free(writer);
    if (rc == 0 &&
        (rc = cf_add_enter(change, add->column, &set, add->remove_missing, &outcome, err)) == 0)
        rc = note(change, add, &outcome, &notes, err);
    cf_buf_free(&notes);
    cf_file_set_free(&set);
    cf_snapshot_close(stored);
    return rc;
}

/* The version is made, so a failure here is none of the caller's. */
void cf_add_settle(const cf_change *change)
{
    const cf_counts *counts = &change->counts;

    if (change->version && counts->added + counts->changed + counts->removed >= SETTLE_FILES)
        cf_content_settle(change->store, NULL);
}
