#include "src/upkeep/gc/repack.h"

#include <errno.h>
#include <stdlib.h>

#include "src/blob/piece.h"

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

typedef struct bundle_use {
    cf_bundle bundle;
    uint64_t live; /* of its bytes before compression */
} bundle_use;

static size_t id_count(const cf_buf *ids)
{
    return ids->len / sizeof(uint64_t);
}

static uint64_t *ids_of(const cf_buf *ids)
{
    return (uint64_t *)ids->data;
}

static int judge_pack(repacker *r, uint64_t file, uint64_t live)
{
    int64_t found = cf_datafile_size(r->store, file);
    uint64_t size = (uint64_t)CF_MAX(found, 0), dead = size - CF_MIN(live, size);

    if (dead > 0 && (r->thorough || size < SMALL_PACK || dead > size / DEAD_SHARE))
        return cf_buf_add(&r->wasteful, &file, sizeof file);
    return r->thorough && size > 0 && size < SMALL_PACK ? cf_buf_add(&r->small, &file, sizeof file)
                                                        : 0;
}

static int compare_uses(const void *left, const void *right)
{
    const cf_bundle *a = left, *b = right;

    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->offset > b->offset) - (a->offset < b->offset);
}

static int note_use(void *context, const cf_piece *piece, cf_error *err)
{
    cf_buf *uses = context;
    bundle_use use = {piece->bundle, piece->length};
    bundle_use *last = uses->len ? (bundle_use *)(uses->data + uses->len) - 1 : NULL;

    if (last && compare_uses(last, &use) == 0)
        last->live += use.live;
    else if (use.bundle.file && use.bundle.size)
        return cf_check(err, cf_buf_add(uses, &use, sizeof use));
    return 0;
}

/* Judges each pack by the share of its bundles that pieces still lie in. */
static int judge_packs(repacker *r, cf_error *err)
{
    cf_buf list = {0};
    int rc = cf_piece_scan(cf_store_manifest(r->store), note_use, &list, err);
    bundle_use *uses = (bundle_use *)list.data;
    size_t count = list.len / sizeof *uses;
    uint64_t live = 0;

    if (count > 0)
        qsort(uses, count, sizeof *uses, compare_uses);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        const cf_bundle *bundle = &uses[i].bundle;
        if (i + 1 < count && compare_uses(&uses[i], &uses[i + 1]) == 0) {
            uses[i + 1].live += uses[i].live;
            continue;
        }
        live += bundle->stored * uses[i].live / bundle->size;
        if (i + 1 == count || uses[i + 1].bundle.file != bundle->file) {
            rc = cf_check(err, judge_pack(r, bundle->file, live));
            live = 0;
        }
    }
    cf_buf_free(&list);
    return rc;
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
    int rc = judge_packs(r, err);

    if (rc == 0 && r->small.len > 0 && id_count(&r->small) + id_count(&r->wasteful) > 1)
        rc = cf_check(err, cf_buf_add(&r->wasteful, r->small.data, r->small.len));
    for (size_t i = 0; rc >= 0 && i < id_count(&r->wasteful); i++)
        rc = cf_check(err, cf_idset_add(&r->chosen, ids_of(&r->wasteful)[i]));
    if (rc < 0 || r->chosen.count == 0)
        return rc;
    return cf_piece_scan(cf_store_manifest(r->store), note_piece, r, err);
}

/* A damaged payload keeps its old file, which a backup can replace. */
static int copy_if_sound(repacker *r, cf_pieces *pieces, cf_packer *packer, const cf_piece *piece,
                         cf_error *err)
{
    cf_bytes payload;
    int rc = cf_piece_read(pieces, piece, r->decoded.data, err);

    if (rc == 0)
        rc = cf_payload_read(pieces, piece, &payload, err);
    return rc == -EIO || rc == -EREMOTE ? 0
           : rc < 0                     ? rc
                                        : cf_packer_add(packer, piece, payload, err);
}

/* Copies pieces from *next on, until the new pack has taken `limit` bytes. */
static int copy(repacker *r, cf_packer *packer, size_t *next, uint64_t limit, cf_error *err)
{
    cf_pieces pieces = cf_pieces_of(r->store, CF_EPOCH_OF_READERS);
    int rc = cf_check(err, cf_buf_reserve(&r->decoded, CF_CDC_MAX));

    for (; rc >= 0 && *next < id_count(&r->pieces) && packer->bytes < limit; ++*next) {
        cf_piece piece;
        rc = cf_pieces_find(&pieces, ids_of(&r->pieces)[*next], &piece, err);
        if (rc == 1 && cf_idset_has(&r->chosen, piece.bundle.file) && cf_piece_is_sound(&piece))
            rc = copy_if_sound(r, &pieces, packer, &piece, err);
    }
    cf_pieces_free(&pieces);
    return rc < 0 ? rc : cf_packer_flush(packer, err);
}

static int note_pack(void *used, const cf_piece *piece, cf_error *err)
{
    return cf_idset_add(used, piece->bundle.file) < 0 ? cf_check(err, -ENOMEM) : 0;
}

/* No new piece joins an old pack, and a reader that misses a file looks its piece up again. */
static int remove_emptied(repacker *r, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];
    cf_idset used = {0};
    int rc = cf_piece_scan(cf_store_manifest(r->store), note_pack, &used, err);

    for (size_t i = 0; rc == 0 && i < id_count(&r->wasteful); i++) {
        uint64_t *file = &ids_of(&r->wasteful)[i];
        if (*file == 0 || cf_idset_has(&used, *file))
            continue;
        int gone = cf_datafile_remove(r->store, CF_FOLDER_DATA, *file);
        r->removed += gone == 0;
        if (gone < 0 && gone != -ENOENT)
            rc = cf_fail_in(err, cf_check(err, gone), "cannot remove data/%s",
                            cf_datafile_name(*file, name));
        *file = 0;
    }
    cf_idset_free(&used);
    return rc;
}

/* `named` tells whether a commit may name the new pack: one that failed may still be on disk. */
static int record(repacker *r, cf_packer *packer, bool *named, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(r->store);
    int rc = cf_manifest_begin(manifest, err);

    if (rc < 0)
        return rc;
    rc = cf_packer_record(packer, true, err);
    if (rc < 0) {
        cf_manifest_rollback(manifest);
        return rc;
    }
    rc = cf_manifest_commit(manifest, err);
    *named = rc != -ENOSPC;
    if (rc == 0)
        rc = cf_manifest_sync(manifest, err);
    return rc < 0 ? rc : remove_emptied(r, err);
}

static int move_batch(repacker *r, size_t *next, uint64_t limit, cf_error *err)
{
    cf_packer packer = {.store = r->store, .level = CF_SQUEEZE_TIGHT};
    bool named = false;
    size_t end = *next;
    int rc = copy(r, &packer, &end, limit, err);
    int lock = rc < 0 ? rc : cf_store_lock(r->store, err);

    rc = CF_MIN(lock, 0);
    /* The disk has proved full, so the log must not grow. */
    if (rc == 0 && limit < BATCH_MAX)
        rc = cf_manifest_checkpoint(cf_store_manifest(r->store), err);
    if (rc == 0)
        rc = record(r, &packer, &named, err);
    cf_packer_free(&packer, named);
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
