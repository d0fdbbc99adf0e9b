#include "src/remote/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/dataset/copy/history.h"
#include "src/manifest/lineage.h"
#include "src/remote/remote.h"
#include "src/table/layout/snapshot.h"

/* A commit to the target or a vacuum of the source can spoil an attempt. */
#define ATTEMPTS 4

typedef struct job {
    const cf_copy_spec *spec;
    const char *from, *to;
    bool lazy, same_store;
    bool completes;         /* the target has files that were never fetched, and is to get them */
    cf_version newest, own; /* of the source and of the target, whose number is 0 if it is new */
    cf_history history;
    cf_file_list files;
} job;

static int find_ends(job *j, cf_error *err)
{
    const cf_copy_spec *spec = j->spec;
    cf_snapshot *snapshot = NULL;
    int rc = spec->version ? cf_snapshot_open(spec->source, j->from, spec->version, &snapshot, err)
                           : cf_snapshot_head(spec->source, j->from, !spec->from, &j->newest, err);

    if (snapshot)
        j->newest = *cf_snapshot_version(snapshot);
    cf_snapshot_close(snapshot);
    if (rc == 0 &&
        (rc = cf_catalog_head(cf_store_manifest(spec->target), j->to, &j->own, err)) == 0)
        j->own = (cf_version){0};
    return CF_MIN(rc, 0);
}

/* Gives the source's number for the target's newest version, or 0, and says whether it is kept. */
static int find_common(const job *j, int64_t *number, bool *kept, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(j->spec->source);
    const int64_t guesses[] = {j->own.number, j->newest.number};
    cf_version version;
    int rc = 0;

    *kept = true;
    for (size_t i = 0; rc >= 0 && i < CF_COUNT(guesses); i++) {
        *number = guesses[i];
        rc = cf_catalog_version(manifest, j->newest.dataset, *number, &version, err);
        if (rc > 0 && *number <= j->newest.number && cf_uid_equal(version.uid, j->own.uid))
            return 0;
    }
    *number = 0;
    if (rc >= 0 && j->own.number)
        rc = cf_lineage_find(manifest, j->newest.dataset, j->own.uid, number, err);
    if (rc > 0)
        rc = cf_catalog_version(manifest, j->newest.dataset, *number, &version, err);
    *kept = rc > 0;
    return CF_MIN(rc, 0);
}

static int refuse(const job *j, bool is_ahead, cf_error *err)
{
    int64_t number;

    if (!is_ahead)
        is_ahead = cf_lineage_find(cf_store_manifest(j->spec->target), j->own.dataset,
                                   j->newest.uid, &number, err) > 0;
    return cf_fail(
        err, -EEXIST,
        "%s/%s %s %s/%s: its newest version, %lld, is not an ancestor of what is copied; "
        "--force puts the source's on top of it",
        cf_remote_name(j->spec->target), j->to, is_ahead ? "is ahead of" : "has diverged from",
        cf_remote_name(j->spec->source), j->from, (long long)j->own.number);
}

/* Leaves `last` at 0 if only tags are to be copied. */
static int plan(const job *j, cf_history_span *span, bool *forced, cf_error *err)
{
    int64_t common, last = j->newest.number;
    bool kept;
    int rc = find_common(j, &common, &kept, err);

    if (rc < 0)
        return rc;
    *forced = common ? common > last : j->own.number && j->own.op != CF_OP_DROP;
    if (*forced && !j->spec->force)
        return refuse(j, common > last, err);
    *span = (cf_history_span){j->newest.dataset, 0, common + 1, last};
    if (*forced || j->spec->version)
        span->first = last;
    /* The source may have moved content that the target has yet to fetch, so it says it all. */
    if (j->completes && !*forced)
        span->first = j->spec->version ? last : 1;
    else if (common == last)
        span->last = 0;
    else if (kept && !*forced)
        span->since = common;
    return 0;
}

static int enter_files(void *context, cf_error *err)
{
    const job *j = context;
    /* Else a file that a vacuum took would pass for one that is yet to be fetched. */
    int rc = j->same_store ? cf_file_list_confirm(&j->files, j->spec->target, err) : 0;

    return rc < 0 ? rc : cf_files_enter(&j->files, j->spec->target, j->lazy, err);
}

/* Brings in the files that the job's history needs, as a store knows them, and commits. */
static int deliver(job *j, cf_store *knower, cf_history_import *import, cf_error *err)
{
    int rc = cf_file_list_describe(&j->files, knower, &j->history.files, err);

    import->dataset = j->to;
    import->enter_files = enter_files;
    import->context = j;
    if (rc == 0 && !j->lazy)
        rc = cf_files_download(&j->files, j->spec->target, j->spec->traffic, err);
    if (rc == 0)
        rc = cf_history_apply(j->spec->target, import, err);
    cf_file_list_free(&j->files);
    return rc;
}

static int copy_versions(job *j, cf_copied *out, cf_error *err)
{
    cf_store *source = j->spec->source;
    cf_history_span span = {0};
    char account[PATH_MAX];
    bool forced = false;
    int rc = find_ends(j, err);

    if (rc == 0)
        rc = plan(j, &span, &forced, err);
    if (rc == 0)
        rc = span.last ? cf_history_export(source, span, &j->history, err)
                       : cf_history_tags(source, span.dataset, &j->history.tags, err);
    snprintf(account, sizeof account, "copy of version %lld of %s", (long long)span.last, j->from);
    cf_history_import import = {.records =
                                    cf_bytes_of(j->history.records.data, j->history.records.len),
                                .tags = cf_bytes_of(j->history.tags.data, j->history.tags.len),
                                .forced = forced ? account : NULL,
                                .relocate = j->completes};
    if (rc == 0 && (rc = deliver(j, source, &import, err)) == 0) {
        out->versions += import.versions;
        out->tags += import.tags_set;
        out->tags_moved += import.tags_moved;
    }
    cf_history_free(&j->history);
    return rc;
}

/* Fetches for the versions that the target has and the source does not. */
static int fetch_rest(job *j, cf_error *err)
{
    cf_store *target = j->spec->target;
    int rc = cf_snapshot_head(target, j->to, true, &j->own, err);

    if (rc == 0)
        rc = cf_history_export(target, (cf_history_span){j->own.dataset, 0, 1, j->own.number},
                               &j->history, err);
    if (rc == 0)
        rc = deliver(j, target, &(cf_history_import){0}, err);
    cf_history_free(&j->history);
    if (rc == -ENOENT)
        return cf_fail_in(err, -EIO,
                          "%s has every version of the source, but older ones that it never "
                          "fetched cannot be had, and should be vacuumed",
                          j->to);
    return rc;
}

static int copy_dataset(job *j, cf_copied *out, cf_error *err)
{
    int rc = -ESTALE;

    for (unsigned i = 0; i < ATTEMPTS && (rc == -ESTALE || rc == -ENOENT); i++)
        rc = copy_versions(j, out, err);
    if (rc == 0 && j->completes)
        rc = fetch_rest(j, err);
    out->datasets += rc == 0;
    return rc;
}

static int note_name(void *names, const char *name, const cf_version *head, cf_error *err)
{
    (void)head;
    return cf_check(err, cf_buf_add(names, name, strlen(name) + 1));
}

static int copy_store(job *j, cf_copied *out, cf_error *err)
{
    cf_buf names = {0};
    int rc = cf_catalog_datasets(cf_store_manifest(j->spec->source), note_name, &names, err);

    for (size_t at = 0; rc == 0 && at < names.len; at += strlen(j->from) + 1) {
        j->from = j->to = (const char *)names.data + at;
        if ((rc = copy_dataset(j, out, err)) != -EEXIST)
            continue;
        if (out->refused++ == 0)
            out->refusal = *err;
        rc = 0;
    }
    cf_buf_free(&names);
    return rc;
}

static int note_origin(void *found, const cf_datafile_record *record, cf_error *err)
{
    (void)err;
    return *(bool *)found = record->origin[0];
}

static void keep_mark(cf_store *store)
{
    int root = cf_store_folder(store, CF_FOLDER_ROOT), lock = cf_store_lock(store, NULL);
    bool lazy = false;

    if (lock >= 0 && cf_datafiles_scan(cf_store_manifest(store), note_origin, &lazy, NULL) == 0) {
        if (lazy)
            cf_io_close(
                cf_store_open_file(store, CF_FOLDER_ROOT, CF_LAZY_MARK, O_WRONLY | O_CREAT));
        else
            unlinkat(root, CF_LAZY_MARK, 0);
    }
    cf_store_unlock(lock);
}

int cf_copy(const cf_copy_spec *spec, cf_copied *out, cf_error *err)
{
    bool same_store = strcmp(cf_remote_name(spec->source), cf_remote_name(spec->target)) == 0;
    job j = {.spec = spec, .from = spec->from, .to = spec->to, .same_store = same_store};

    *out = (cf_copied){0};
    if (same_store && (!spec->from || strcmp(spec->from, spec->to) == 0))
        return cf_fail(err, -EINVAL, "the source and the target are the same");
    if (spec->lazy && cf_remote_is_checkout(spec->target))
        return cf_fail(err, -EINVAL, "a store in a bucket cannot be a lazy copy");
    j.lazy = spec->lazy || same_store || cf_remote_is_checkout(spec->target);
    int rc =
        j.lazy ? 0
               : cf_datafiles_scan(cf_store_manifest(spec->target), note_origin, &j.completes, err);
    if (rc == 0)
        rc = spec->from ? copy_dataset(&j, out, err) : copy_store(&j, out, err);
    if (spec->lazy || j.completes)
        keep_mark(spec->target);
    return rc;
}
