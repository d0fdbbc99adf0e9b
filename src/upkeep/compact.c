/* Compaction stages a copy of the table with no lock held, and then commits it with whatever was
 * appended meanwhile. Any other change voids the copy; the last try is made under the lock. */
#include <errno.h>
#include <inttypes.h>

#include "src/base/idset.h"
#include "src/dataset/change.h"
#include "src/query/scan.h"
#include "src/store/datafile.h"
#include "src/table/write/modify.h"
#include "src/table/write/stage.h"
#include "src/upkeep/gc/repack.h"
#include "src/upkeep/upkeep.h"

#define UNLOCKED_TRIES 2
/* Files are worth rewriting once one part in this many is pages that the table no longer has. */
#define DEAD_SHARE 16

typedef struct usage {
    cf_store *store;
    cf_buf pages;
    cf_idset files;
    uint64_t page_bytes, file_bytes;
} usage;

static int add_chunk(void *context, const cf_item *chunk, cf_error *err)
{
    usage *u = context;
    int rc = cf_chunk_parse(chunk->value, &u->pages, err);
    const cf_page_ref *pages = (const cf_page_ref *)u->pages.data;

    for (size_t i = 0; rc >= 0 && i < u->pages.len / sizeof *pages; i++) {
        u->page_bytes += pages[i].size;
        rc = pages[i].size ? cf_check(err, cf_idset_add(&u->files, pages[i].file)) : 0;
        int64_t size = rc == 1 ? cf_datafile_size(u->store, pages[i].file) : 0;
        u->file_bytes += (uint64_t)CF_MAX(size, 0);
    }
    return CF_MIN(rc, 0);
}

/* Replaced cells and dropped columns stay in their files, which vacuum frees only whole. */
static int wastes_room(cf_snapshot *snapshot, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(snapshot);
    usage u = {.store = cf_snapshot_store(snapshot)};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        cf_items chunks = cf_snapshot_items(snapshot, CF_ITEM_CHUNK, schema->fields[i].id);
        rc = cf_item_scan(&chunks, CF_KEY(0), CF_KEY_END, add_chunk, &u, err);
    }
    cf_buf_free(&u.pages);
    cf_idset_free(&u.files);
    return rc < 0 ? rc : u.page_bytes < u.file_bytes - u.file_bytes / DEAD_SHARE;
}

/* Returns 1, 0 or -errno. */
static int needs_rewriting(cf_snapshot *snapshot, cf_error *err)
{
    const cf_version *version = cf_snapshot_version(snapshot);
    uint64_t fewest = (version->rows + CF_FRAGMENT_ROWS - 1) / CF_FRAGMENT_ROWS;

    /* Very wide rows fill a fragment early, so a compaction may leave more than the fewest. */
    if (version->rows < version->end ||
        (cf_fragment_count(snapshot) > fewest && version->op != CF_OP_COMPACT))
        return 1;
    return wastes_room(snapshot, err);
}

/* Stages the rows from an address on, with every column that has pages. */
static int stage_rows(cf_stage *stage, cf_snapshot *snapshot, uint64_t start, cf_error *err)
{
    const cf_scan_options options = {.batch_rows = CF_PAGE_ROWS, .start = start};
    cf_view *view = NULL;
    cf_reader *rows = NULL;
    int rc = cf_view_of(snapshot, NULL, &view, err);

    if (rc == 0)
        rc = cf_scan_open(view, &options, &rows, err);
    if (rc == 0)
        rc = cf_stage_read(stage, rows, err);
    cf_reader_close(rows);
    cf_view_close(view);
    return rc;
}

static int replace_rows(cf_change *change, cf_stage *stage, cf_compaction *out, cf_error *err)
{
    cf_txn *txn = change->txn;
    cf_snapshot *draft = cf_txn_snapshot(txn);
    const cf_version *version = cf_snapshot_version(draft);

    out->fragments_before = cf_fragment_count(draft);
    out->rows_purged = version->end - version->rows;
    int rc = cf_rows_clear(txn, err);
    if (rc == 0)
        rc = cf_stage_append(stage, txn, err);

    if (rc < 0)
        return rc;
    out->fragments_after = cf_fragment_count(draft);
    out->version = version->number;
    return cf_change_note(change, 0, CF_OP_COMPACT, err,
                          "fragments: %" PRIu64 " to %" PRIu64 "; deleted rows purged: %" PRIu64,
                          out->fragments_before, out->fragments_after, out->rows_purged);
}

/* Copies `base` before taking the lock, unless it is NULL. Fails with -ESTALE if that was in vain.
 */
static int rewrite(const cf_change *asked, cf_snapshot *base, cf_compaction *out, cf_error *err)
{
    const cf_version *copied = base ? cf_snapshot_version(base) : NULL;
    uint64_t start = base ? copied->end : 0;
    cf_stage *stage = NULL;
    cf_change change = *asked;
    int rc = cf_stage_new(asked->store, 0, &stage, err);

    if (rc == 0 && base) {
        if (!asked->expect.same)
            change.expect = (cf_expect){copied->dataset, copied->number, .same = CF_SAME_STORED};
        rc = stage_rows(stage, base, 0, err);
    }
    if (rc == 0)
        rc = cf_change_lock(&change, 0, err);
    if (rc == 0 && (!base || cf_txn_head(change.txn)->end > start))
        rc = stage_rows(stage, cf_txn_snapshot(change.txn), start, err);
    if (rc == 0)
        rc = replace_rows(&change, stage, out, err);
    rc = cf_change_commit(&change, rc, err);
    cf_stage_free(stage);
    return rc;
}

static int try_table(const cf_change *asked, bool locked, bool *has_blobs, cf_compaction *out,
                     cf_error *err)
{
    cf_snapshot *snapshot = NULL;
    int rc = cf_expect_precheck(&asked->expect, asked->store, asked->dataset, err);

    if (rc < 0 || (rc = cf_snapshot_open(asked->store, asked->dataset, 0, &snapshot, err)) < 0)
        return rc;
    *has_blobs = cf_schema_has_blobs(cf_snapshot_schema(snapshot));
    out->fragments_before = out->fragments_after = cf_fragment_count(snapshot);
    rc = needs_rewriting(snapshot, err);
    if (rc == 1)
        rc = rewrite(asked, locked ? NULL : snapshot, out, err);
    cf_snapshot_close(snapshot);
    return rc;
}

int cf_compact(const cf_change *asked, cf_compaction *out, cf_error *err)
{
    bool has_blobs = false;
    int rc = -ESTALE;

    *out = (cf_compaction){0};
    for (unsigned tries = 0; rc == -ESTALE && tries <= UNLOCKED_TRIES; tries++)
        rc = try_table(asked, tries == UNLOCKED_TRIES, &has_blobs, out, err);
    return rc == 0 && has_blobs ? cf_repack(asked->store, true, &out->packs_rewritten, err) : rc;
}
