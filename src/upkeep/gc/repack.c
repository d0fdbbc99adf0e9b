#include "src/upkeep/gc/repack.h"

#include <errno.h>
#include <unistd.h>

#include "src/blob/piece.h"
#include "src/upkeep/gc/sweep.h"

#define SMALL_PACK ((uint64_t)4 << 20)
/* Payload bytes in one new pack: fewer where the disk has no room for it beside the old ones. */
#define BATCH_MAX ((uint64_t)64 << 20)
#define BATCH_MIN ((uint64_t)128 << 10)
/* A large pack is worth copying once one part in this many is dead. */
#define DEAD_SHARE 16

typedef struct repacker {
    cf_store *store;
    bool thorough;
    cf_buf wasteful, small; /* of file ids */
    cf_idset chosen;
    cf_buf decoded;
    cf_buf pieces; /* ids of the pieces in the chosen packs, oldest first */
    uint64_t removed;
} repacker;

static size_t id_count(const cf_buf *ids)
{
    return ids->len / sizeof(uint64_t);
}

static uint64_t *ids_of(const cf_buf *ids)
{
    return (uint64_t *)ids->data;
}

static int judge_pack(void *context, uint64_t file, uint64_t live, cf_error *err)
{
    repacker *r = context;
    uint64_t size = cf_data_file_size(r->store, file), dead = size - CF_MIN(live, size);

    if (dead > 0 && (r->thorough || size < SMALL_PACK || dead > size / DEAD_SHARE))
        return cf_check(err, cf_buf_add(&r->wasteful, &file, sizeof file));
    if (r->thorough && size > 0 && size < SMALL_PACK)
        return cf_check(err, cf_buf_add(&r->small, &file, sizeof file));
    return 0;
}

static int note_piece(void *context, const cf_piece *piece, cf_error *err)
{
    repacker *r = context;

    if (!cf_idset_has(&r->chosen, piece->bundle.file))
        return 0;
    return cf_check(err, cf_buf_add(&r->pieces, &piece->id, sizeof piece->id));
}

static int choose(repacker *r, cf_error *err)
{
    int rc = cf_bundle_scan_packs(cf_store_manifest(r->store), judge_pack, r, err);

    if (rc == 0 && r->small.len > 0 && id_count(&r->small) + id_count(&r->wasteful) > 1)
        rc = cf_check(err, cf_buf_add(&r->wasteful, r->small.data, r->small.len));
    for (size_t i = 0; rc >= 0 && i < id_count(&r->wasteful); i++)
        rc = cf_check(err, cf_idset_add(&r->chosen, ids_of(&r->wasteful)[i]));
    if (rc < 0 || r->chosen.count == 0)
        return rc;
    return cf_piece_scan(cf_store_manifest(r->store), note_piece, r, err);
}

/* A damaged payload keeps its old file, which a backup can replace. */
static int copy_if_sound(repacker *r, cf_mover *mover, const cf_piece *piece, cf_error *err)
{
    int rc = cf_payload_read(r->store, piece, CF_EPOCH_OF_READERS, &mover->payload, err);

    cf_buf_clear(&r->decoded);
    if (rc == 0)
        rc = cf_check(err, cf_buf_add(&r->decoded, mover->payload.data, mover->payload.len));
    if (rc == 0)
        rc = cf_piece_decode(r->store, piece, CF_EPOCH_OF_READERS, &r->decoded, err);
    return rc == -EIO ? 0 : rc < 0 ? rc : cf_mover_add(mover, piece, err);
}

/* Copies pieces from *next on, until the new pack has taken `limit` bytes. */
static int copy(repacker *r, cf_mover *mover, size_t *next, uint64_t limit, cf_error *err)
{
    int rc = 0;

    for (; rc >= 0 && *next < id_count(&r->pieces) && mover->packer.bytes < limit; ++*next) {
        cf_piece piece;
        rc = cf_piece_find(cf_store_manifest(r->store), ids_of(&r->pieces)[*next], &piece, err);
        if (rc == 1 && cf_idset_has(&r->chosen, piece.bundle.file))
            rc = copy_if_sound(r, mover, &piece, err);
    }
    if (rc >= 0)
        rc = cf_packer_flush(&mover->packer, err);
    return rc == 0 && mover->packer.file ? cf_datafile_sync(mover->packer.file, err) : rc;
}

static int note_pack(void *used, uint64_t file, uint64_t live, cf_error *err)
{
    (void)live;
    return cf_idset_add(used, file) < 0 ? cf_check(err, -ENOMEM) : 0;
}

/* No new piece joins an old pack, and a reader that misses a file looks its piece up again. */
static int remove_emptied(repacker *r, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];
    cf_idset used = {0};
    int rc = cf_bundle_scan_packs(cf_store_manifest(r->store), note_pack, &used, err);

    for (size_t i = 0; rc == 0 && i < id_count(&r->wasteful); i++) {
        uint64_t *file = &ids_of(&r->wasteful)[i];
        if (*file == 0 || cf_idset_has(&used, *file))
            continue;
        cf_datafile_name(*file, name);
        if (unlinkat(cf_store_folder(r->store, CF_FOLDER_DATA), name, 0) == 0)
            r->removed++;
        else if (errno != ENOENT)
            rc = cf_fail_errno(err, "cannot remove data/%s", name);
        *file = 0;
    }
    cf_idset_free(&used);
    return rc;
}

/* `named` tells whether a commit may name the new pack: one that failed may still be on disk. */
static int record(repacker *r, cf_mover *mover, bool *named, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(r->store);
    int rc = cf_manifest_begin(manifest, err);

    if (rc < 0)
        return rc;
    rc = cf_packer_record(&mover->packer, err);
    if (rc == 0)
        rc = cf_mover_record(mover, err);
    if (rc == 0)
        rc = cf_bundle_remove_unused(manifest, err);
    if (rc < 0) {
        cf_manifest_rollback(manifest);
        return rc;
    }
    *named = true;
    rc = cf_manifest_commit(manifest, err);
    if (rc == 0)
        rc = cf_manifest_sync(manifest, err);
    return rc < 0 ? rc : remove_emptied(r, err);
}

static int move_batch(repacker *r, size_t *next, uint64_t limit, cf_error *err)
{
    cf_mover mover = {.packer = {.store = r->store, .level = CF_SQUEEZE_TIGHT}};
    bool named = false;
    size_t end = *next;
    int rc = copy(r, &mover, &end, limit, err);
    int lock = rc < 0 ? rc : cf_store_lock(r->store, err);

    rc = CF_MIN(lock, 0);
    /* The disk has proved full, so the log must not grow. */
    if (rc == 0 && limit < BATCH_MAX)
        rc = cf_manifest_checkpoint(cf_store_manifest(r->store), err);
    if (rc == 0)
        rc = record(r, &mover, &named, err);
    cf_mover_free(&mover, named);
    cf_store_unlock(lock);
    if (rc == 0)
        *next = end;
    return rc;
}

int cf_repack(cf_store *store, bool thorough, uint64_t *packs, cf_error *err)
{
    repacker r = {.store = store, .thorough = thorough};
    uint64_t limit = BATCH_MAX;
    int rc = choose(&r, err);

    for (size_t next = 0; rc == 0 && next < id_count(&r.pieces);) {
        rc = move_batch(&r, &next, limit, err);
        if (rc == -ENOSPC && limit > BATCH_MIN) {
            limit /= 8;
            rc = 0;
        }
    }
    *packs += r.removed;
    cf_buf_free(&r.wasteful);
    cf_buf_free(&r.small);
    cf_buf_free(&r.pieces);
    cf_buf_free(&r.decoded);
    cf_idset_free(&r.chosen);
    return rc;
}
