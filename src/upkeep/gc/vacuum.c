/* Vacuum removes in the order that keeps the store sound if it stops anywhere: versions, then the
 * content that only they had, then, once that is synced, files. The rest of the manifest's rows
 * come last, since deleting them takes room, and the files have just given some back. */
#include <errno.h>

#include "src/blob/piece.h"
#include "src/store/reserve.h"
#include "src/upkeep/gc/repack.h"
#include "src/upkeep/gc/sweep.h"

/* Rows in one step once the disk has proved full. Each further failure takes a smaller step. */
#define TIGHT_STEP 4096
#define STEP_DIVISOR 8
/* About what a version takes in the manifest. */
#define VERSION_BYTES 64

typedef struct vacuum {
    cf_store *store;
    cf_retention retention;
    cf_live live;
    cf_swept swept;
    bool spent; /* the store's reserve */
} vacuum;

/* Returns 1 if more may be left, else 0 or -errno. */
typedef int (*step_fn)(vacuum *v, int64_t limit, cf_error *err);

static int remove_versions(vacuum *v, int64_t limit, cf_error *err)
{
    return cf_past_remove_versions(cf_store_manifest(v->store),
                                   (const cf_version_span *)v->retention.doomed.data,
                                   v->retention.doomed.len / sizeof(cf_version_span), limit, err);
}

static int remove_content(vacuum *v, int64_t limit, cf_error *err)
{
    return cf_tally_sweep(v->live.content, limit, err);
}

static int remove_orphans(vacuum *v, int64_t limit, cf_error *err)
{
    return cf_past_remove_orphans(cf_store_manifest(v->store), limit, err);
}

typedef struct dead_records {
    const cf_live *live;
    size_t limit;
    cf_buf ids;
} dead_records;

static int note_dead(void *context, const cf_datafile_record *record, cf_error *err)
{
    dead_records *dead = context;

    if (cf_live_has_file(dead->live, record->id))
        return 0;
    if (cf_buf_add(&dead->ids, &record->id, sizeof record->id) < 0)
        return cf_check(err, -ENOMEM);
    return dead->ids.len / sizeof record->id == dead->limit;
}

static int remove_file_records(vacuum *v, int64_t limit, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(v->store);
    dead_records dead = {.live = &v->live, .limit = (size_t)limit};
    int rc = cf_datafiles_scan(manifest, note_dead, &dead, err);
    size_t count = dead.ids.len / sizeof(uint64_t);

    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = cf_datafiles_remove(manifest, ((const uint64_t *)dead.ids.data)[i], err);
    cf_buf_free(&dead.ids);
    return rc < 0 ? rc : count == dead.limit;
}

static int commit_step(vacuum *v, step_fn step, int64_t limit, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(v->store);
    int rc = cf_manifest_begin(manifest, err);

    if (rc < 0)
        return rc;
    int more = step(v, limit, err);
    if (more < 0) {
        cf_manifest_rollback(manifest);
        return more;
    }
    rc = cf_manifest_commit(manifest, err);
    return rc < 0 ? rc : more;
}

/* Tries it all in one step. On a full disk, small steps reuse the room that the log has. */
static int run_steps(vacuum *v, step_fn step, cf_error *err)
{
    int64_t limit = INT64_MAX;

    for (;;) {
        int rc = commit_step(v, step, limit, err);
        if (rc == -ENOSPC && limit > 1)
            limit = CF_MIN(limit / STEP_DIVISOR, TIGHT_STEP);
        else if (rc <= 0)
            return rc;
        rc = cf_manifest_checkpoint(cf_store_manifest(v->store), err);
        if (rc < 0 && rc != -ENOSPC)
            return rc;
    }
}

static int survey(vacuum *v, const cf_vacuum_options *options, cf_error *err)
{
    int rc = cf_retention_make(v->store, options, &v->retention, err);

    if (options->dry_run)
        cf_retention_release_claims(&v->retention);
    if (rc == 0)
        rc = cf_mark_live(v->store, &v->retention, &v->live, err);
    if (rc == 0 && !options->dry_run &&
        (rc = cf_manifest_check(cf_store_manifest(v->store), err)) == 0)
        rc = cf_live_check_present(v->store, &v->live, err);
    return rc == -EIO ? cf_fail_in(err, rc, "cannot tell what is needed; see `colfs verify`") : rc;
}

static int sweep_files(vacuum *v, cf_error *err)
{
    int rc = cf_manifest_sync(cf_store_manifest(v->store), err);

    return rc < 0 ? rc : cf_sweep(v->store, &v->live, false, &v->swept, err);
}

static int remove_all(vacuum *v, cf_error *err)
{
    int rc = run_steps(v, remove_versions, err);

    cf_retention_release_claims(&v->retention);
    if (rc == 0)
        rc = run_steps(v, remove_content, err);
    if (rc == 0)
        rc = sweep_files(v, err);
    if (rc == 0)
        rc = run_steps(v, remove_file_records, err);
    return rc < 0 ? rc : run_steps(v, remove_orphans, err);
}

static int sweep(vacuum *v, const cf_vacuum_options *options, cf_error *err)
{
    int lock = cf_store_lock(v->store, err);
    int rc = lock < 0 ? lock : survey(v, options, err);

    if (rc == 0) {
        v->spent = cf_reserve_spend_all(v->store);
        rc = remove_all(v, err);
    }
    cf_retention_release_claims(&v->retention);
    cf_store_unlock(lock);
    return rc;
}

/* Repacking and shrinking take room for a while. Without it, what they would free stays. */
static int tighten(vacuum *v, cf_vacuumed *out, cf_error *err)
{
    int rc = cf_repack(v->store, false, &out->files, err);

    if (rc < 0 && rc != -ENOSPC)
        return rc;
    int lock = cf_store_lock(v->store, err);
    rc = lock < 0 ? lock : cf_manifest_shrink(cf_store_manifest(v->store), err);
    cf_store_unlock(lock);
    return rc == -ENOSPC ? 0 : rc;
}

static void recover_reserve(cf_store *store)
{
    int lock = cf_store_lock(store, NULL);

    if (lock >= 0)
        cf_reserve_recover(store);
    cf_store_unlock(lock);
}

static int destroy(vacuum *v, const cf_vacuum_options *options, cf_vacuumed *out, cf_error *err)
{
    uint64_t before = 0, after = 0;
    int rc = cf_store_measure(v->store, &before, err);

    if (rc == 0)
        rc = sweep(v, options, err);
    if (rc == 0)
        rc = tighten(v, out, err);
    if (v->spent)
        recover_reserve(v->store);
    if (rc == 0)
        rc = cf_store_measure(v->store, &after, err);
    /* Writers may have added more meanwhile than went. */
    out->bytes = CF_MAX(before - CF_MIN(after, before), v->swept.bytes);
    return rc;
}

static int estimate(vacuum *v, const cf_vacuum_options *options, cf_vacuumed *out, cf_error *err)
{
    int rc = survey(v, options, err);

    if (rc == 0)
        rc = cf_sweep(v->store, &v->live, true, &v->swept, err);
    if (rc == 0)
        rc = cf_tally_rest(v->live.content, &out->bytes, err);
    out->bytes += v->swept.bytes + v->live.dead_item_bytes + v->retention.versions * VERSION_BYTES;
    return rc;
}

int cf_vacuum(cf_store *store, const cf_vacuum_options *options, cf_vacuumed *out, cf_error *err)
{
    vacuum v = {.store = store, .retention.claims = -1};

    *out = (cf_vacuumed){0};
    int rc = options->dry_run ? estimate(&v, options, out, err) : destroy(&v, options, out, err);
    out->versions = v.retention.versions;
    out->datasets = v.retention.datasets;
    out->open_versions = v.retention.open_versions;
    out->files += v.swept.files;
    cf_live_free(&v.live);
    cf_retention_free(&v.retention);
    return rc;
}

int cf_room_measure(cf_store *store, cf_room *out, cf_error *err)
{
    const cf_vacuum_options newest_only = {.keep = 1, .dry_run = true};
    cf_vacuumed history;
    int rc = cf_vacuum(store, &newest_only, &history, err);

    if (rc == 0)
        rc = cf_store_measure(store, &out->total, err);
    out->history = rc == 0 ? CF_MIN(history.bytes, out->total) : 0;
    return rc;
}
