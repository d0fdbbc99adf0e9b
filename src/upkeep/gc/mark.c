#include "src/upkeep/gc/mark.h"

#include <errno.h>

#include "src/base/cancel.h"
#include "src/blob/entry.h"
#include "src/blob/piece.h"
#include "src/table/layout/layout.h"

/* About what SQLite spends on an item beside its key and value. */
#define ROW_BYTES 16
#define ITEMS_PER_POLL 4096

typedef struct marker {
    const cf_retention *retention;
    cf_live *live;
    cf_item_kind kind;
    uint64_t seen;
} marker;

static int mark_chunk(cf_bytes value, cf_idset *files, cf_error *err)
{
    cf_buf parsed = {0};
    int rc = cf_chunk_parse(value, &parsed, err);
    const cf_page_ref *pages = (const cf_page_ref *)parsed.data;

    for (size_t i = 0; rc == 0 && i < parsed.len / sizeof *pages; i++)
        if (pages[i].size > 0 && cf_idset_add(files, pages[i].file) < 0)
            rc = cf_check(err, -ENOMEM);
    cf_buf_free(&parsed);
    return rc;
}

static int mark_entry(marker *m, cf_bytes value, cf_error *err)
{
    cf_entry entry;

    if (cf_entry_parse(value, &entry) < 0)
        return cf_fail(err, -EIO, "a file's entry is damaged in the manifest");
    return cf_tally_add(m->live->content, entry.content, err);
}

static int mark_item(void *context, const cf_past_item *item, cf_error *err)
{
    marker *m = context;

    if (!cf_retention_keeps(m->retention, item->life)) {
        m->live->dead_item_bytes += ROW_BYTES + item->key_bytes + item->value.left;
        return 0;
    }
    if (++m->seen % ITEMS_PER_POLL == 0 && cf_cancelled())
        return cf_cancel_check(err);
    if (m->kind != CF_ITEM_CHUNK && m->kind != CF_ITEM_ENTRY)
        return 0;
    if (item->damaged)
        return cf_manifest_damaged(err);
    return m->kind == CF_ITEM_CHUNK ? mark_chunk(item->value, &m->live->files, err)
                                    : mark_entry(m, item->value, err);
}

int cf_mark_live(cf_store *store, const cf_retention *retention, cf_live *out, cf_error *err)
{
    marker m = {.retention = retention, .live = out};

    *out = (cf_live){0};
    int rc = cf_tally_new(store, &out->content, err);
    if (rc == 0)
        rc = cf_tally_add_unfinished(out->content, err);
    for (m.kind = 0; rc == 0 && m.kind < CF_ITEM_KINDS; m.kind++)
        rc = cf_past_scan(cf_store_manifest(store), m.kind, mark_item, &m, err);
    return rc;
}

bool cf_live_has_file(const cf_live *live, uint64_t file)
{
    return cf_idset_has(&live->files, file) || cf_idset_has(cf_tally_packs(live->content), file);
}

static int check_present(cf_store *store, const cf_idset *files, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];
    cf_datafile_record record;

    for (size_t i = 0; i < files->cap; i++) {
        if (!files->slots[i] || cf_datafile_size(store, files->slots[i]) >= 0)
            continue;
        int rc = cf_datafiles_find(cf_store_manifest(store), files->slots[i], &record, err);
        if (rc < 0)
            return rc;
        if (rc == 0 || !record.origin[0])
            return cf_fail(err, -EIO, "data file %s, which a kept version needs, is missing",
                           cf_datafile_name(files->slots[i], name));
    }
    return 0;
}

int cf_live_check_present(cf_store *store, const cf_live *live, cf_error *err)
{
    int rc = check_present(store, &live->files, err);

    return rc < 0 ? rc : check_present(store, cf_tally_packs(live->content), err);
}

void cf_live_free(cf_live *live)
{
    cf_idset_free(&live->files);
    cf_tally_free(live->content);
}
