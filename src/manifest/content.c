#include "src/manifest/content.h"

#include <errno.h>
#include <string.h>
#include <xxhash.h>

#include "src/manifest/sql.h"

/* No run of piece ids is longer. */
#define RUN_MAX (UINT64_C(1) << 48)
#define HINT_BITS 40

cf_packed cf_content_table(cf_manifest *manifest, cf_packed_kind kind)
{
    return (cf_packed){.manifest = manifest, .kind = kind};
}

uint64_t cf_piece_run_start(uint64_t random)
{
    return 1 + random % (CF_CONTENT_ID_MAX - RUN_MAX);
}

/* The base and the length are stored so that they are 0, or at least short, for most pieces. */
static cf_piece piece_of(const cf_packed_record *record)
{
    const uint64_t *n = record->numbers, id = record->at.serial;

    return (cf_piece){.id = id,
                      .size = n[0],
                      .hash = n[1],
                      .base = n[2] ? n[2] ^ id : 0,
                      .depth = n[3],
                      .planes = n[4],
                      .length = n[0] - n[5],
                      .start = n[6],
                      .bundle = {n[7], n[8], n[9], n[10]}};
}

int cf_piece_add(cf_packed_batch *batch, const cf_piece *piece, cf_error *err)
{
    const cf_bundle *bundle = &piece->bundle;
    cf_packed_record record = {
        .at.serial = piece->id,
        .numbers = {piece->size, piece->hash, piece->base ? piece->base ^ piece->id : 0,
                    piece->depth, piece->planes, piece->size - piece->length, piece->start,
                    bundle->file, bundle->offset, bundle->stored, bundle->size}};

    return cf_packed_batch_add(batch, &record, err);
}

static int get(cf_packed_reader *reader, uint64_t id, cf_packed_record *out, cf_error *err)
{
    return id > CF_CONTENT_ID_MAX ? 0
                                  : cf_packed_get(reader, (cf_packed_at){.serial = id}, out, err);
}

int cf_piece_find(cf_packed_reader *pieces, uint64_t id, cf_piece *out, cf_error *err)
{
    cf_packed_record record;
    int rc = get(pieces, id, &record, err);

    if (rc == 1)
        *out = piece_of(&record);
    return rc;
}

typedef struct piece_scan {
    cf_piece_fn visit;
    void *context;
} piece_scan;

static int visit_piece(void *context, const cf_packed_record *record, cf_error *err)
{
    const piece_scan *scan = context;
    cf_piece piece = piece_of(record);

    return scan->visit(scan->context, &piece, err);
}

int cf_piece_scan(cf_manifest *manifest, cf_piece_fn visit, void *context, cf_error *err)
{
    int rc = cf_packed_scan(cf_content_table(manifest, CF_PACKED_PIECE), (cf_packed_at){0}, NULL,
                            visit_piece, &(piece_scan){visit, context}, err);

    return CF_MIN(rc, 0);
}

static cf_query start_loose(cf_manifest *manifest, uint64_t piece, cf_error *err, const char *sql)
{
    cf_query query = cf_query_start(manifest, err, sql);

    cf_query_int(&query, (int64_t)piece);
    return query;
}

int cf_loose_find(cf_manifest *manifest, uint64_t piece, cf_buf *out, cf_error *err)
{
    cf_query query = start_loose(manifest, piece, err, "SELECT bytes FROM loose WHERE piece = ?");
    bool found = cf_query_row(&query);

    cf_buf_clear(out);
    if (found) {
        cf_bytes bytes = cf_query_bytes(&query, 0);
        cf_query_heed(&query, cf_check(err, cf_buf_add(out, bytes.at, bytes.left)));
    }
    return cf_query_found(&query, found);
}

int cf_loose_insert(cf_manifest *manifest, uint64_t piece, cf_bytes stored, uint64_t weight,
                    cf_error *err)
{
    cf_query query = start_loose(manifest, piece, err, "REPLACE INTO loose VALUES(?, ?, ?)");

    cf_query_int(&query, (int64_t)weight);
    cf_query_blob(&query, stored.at, stored.left);
    return cf_query_run(&query);
}

int cf_loose_list(cf_manifest *manifest, cf_buf *ids, uint64_t *weight, cf_error *err)
{
    cf_query query =
        cf_query_start(manifest, err, "SELECT piece, weight FROM loose ORDER BY piece");

    for (*weight = 0; cf_query_row(&query);) {
        uint64_t id = (uint64_t)sqlite3_column_int64(query.stmt, 0);
        *weight += (uint64_t)sqlite3_column_int64(query.stmt, 1);
        if (ids)
            cf_query_heed(&query, cf_check(err, cf_buf_add(ids, &id, sizeof id)));
    }
    return cf_query_end(&query);
}

int cf_loose_remove(cf_manifest *manifest, uint64_t piece, cf_error *err)
{
    cf_query query = start_loose(manifest, piece, err, "DELETE FROM loose WHERE piece = ?");

    return cf_query_run(&query);
}

int cf_loose_forgive(cf_manifest *manifest, cf_error *err)
{
    return cf_query_do(manifest, err, "UPDATE loose SET weight = 0");
}

void cf_recipe_append(cf_buf *stored, uint64_t *before, uint64_t content, uint64_t size)
{
    cf_buf_varint(stored, content ? 1 + cf_zigzag(content - *before) : 0);
    cf_buf_varint(stored, size);
    *before = content ? content : *before;
}

bool cf_recipe_next(cf_bytes *stored, uint64_t *before, uint64_t *content, uint64_t *size)
{
    if (stored->left == 0)
        return false;
    uint64_t code = cf_bytes_varint(stored);
    *content = code ? (*before += cf_unzigzag(code - 1)) : 0;
    *size = cf_bytes_bounded(stored, INT64_MAX);
    stored->failed |= *size == 0 || (code && *content < 2);
    return !stored->failed;
}

uint64_t cf_recipe_id(cf_bytes stored)
{
    return CF_MAX(XXH3_64bits(stored.at, stored.left) & CF_CONTENT_ID_MAX, 1);
}

int cf_recipe_find(cf_manifest *manifest, uint64_t id, cf_buf *out, cf_error *err)
{
    cf_packed_reader reader = {.table = cf_content_table(manifest, CF_PACKED_RECIPE)};
    cf_packed_record record;
    int rc = get(&reader, id, &record, err);

    cf_buf_clear(out);
    if (rc == 1 && cf_recipe_id(record.bytes) != id)
        rc = 0;
    if (rc == 1 && cf_buf_add(out, record.bytes.at, record.bytes.left) < 0)
        rc = cf_check(err, -ENOMEM);
    cf_packed_reader_free(&reader);
    return rc;
}

int cf_recipe_insert(cf_manifest *manifest, cf_bytes stored, cf_error *err)
{
    cf_packed_record record = {.at.serial = cf_recipe_id(stored), .bytes = stored};
    cf_buf known = {0};
    int rc = cf_recipe_find(manifest, record.at.serial, &known, err);

    if (rc == 0)
        rc = cf_packed_put(cf_content_table(manifest, CF_PACKED_RECIPE), &record, err);
    else if (rc == 1 && (known.len != stored.left || memcmp(known.data, stored.at, known.len) != 0))
        rc = cf_fail(err, -EIO, "two different files have recipes with one hash");
    cf_buf_free(&known);
    return CF_MIN(rc, 0);
}

uint64_t cf_hint_key(cf_hint_kind kind, uint64_t hash)
{
    return (hash & ((UINT64_C(1) << HINT_BITS) - 1)) * 2 + kind + 1;
}

int cf_hint_find(cf_packed_reader *hints, uint64_t key, uint64_t *piece, cf_error *err)
{
    cf_packed_record record;
    int rc = get(hints, key, &record, err);

    if (rc == 1)
        *piece = record.numbers[0];
    return rc;
}

int cf_hint_add(cf_packed_batch *batch, uint64_t key, uint64_t piece, cf_error *err)
{
    return cf_packed_batch_add(batch, &(cf_packed_record){.at.serial = key, .numbers = {piece}},
                               err);
}

typedef struct sweep {
    cf_manifest *manifest;
    const cf_idset *live;
    int64_t *limit;
    cf_buf loose; /* the ids of those that went and had no bundle */
} sweep;

static int remove_unless(sweep *s, cf_packed_record *record, uint64_t id)
{
    record->removed = *s->limit > 0 && !cf_idset_has(s->live, id);
    *s->limit -= record->removed;
    return record->removed;
}

static int sweep_recipe(void *s, cf_packed_record *record, cf_error *err)
{
    (void)err;
    return remove_unless(s, record, record->at.serial);
}

static int sweep_piece(void *context, cf_packed_record *record, cf_error *err)
{
    sweep *s = context;
    uint64_t id = record->at.serial;

    if (remove_unless(s, record, id) && piece_of(record).bundle.file == 0 &&
        cf_buf_add(&s->loose, &id, sizeof id) < 0)
        return cf_check(err, -ENOMEM);
    return record->removed;
}

static int sweep_hint(void *s, cf_packed_record *record, cf_error *err)
{
    (void)err;
    return remove_unless(s, record, record->numbers[0]);
}

static int sweep_table(sweep *s, cf_packed_kind kind, cf_packed_edit_fn edit, cf_error *err)
{
    return cf_packed_rewrite(cf_content_table(s->manifest, kind), (cf_packed_at){0}, NULL, edit, s,
                             err);
}

int cf_content_sweep(cf_manifest *manifest, const cf_idset *pieces, const cf_idset *recipes,
                     int64_t limit, cf_error *err)
{
    sweep s = {.manifest = manifest, .live = recipes, .limit = &limit};
    int rc = sweep_table(&s, CF_PACKED_RECIPE, sweep_recipe, err);

    s.live = pieces;
    if (rc == 0)
        rc = sweep_table(&s, CF_PACKED_PIECE, sweep_piece, err);
    for (size_t i = 0; rc == 0 && i < s.loose.len / sizeof(uint64_t); i++)
        rc = cf_loose_remove(manifest, ((const uint64_t *)s.loose.data)[i], err);
    cf_buf_free(&s.loose);
    return rc < 0 ? rc : limit == 0;
}

static int note_piece(void *ids, const cf_piece *piece, cf_error *err)
{
    return cf_idset_add(ids, piece->id) < 0 ? cf_check(err, -ENOMEM) : 0;
}

static int clear_if_orphan(void *context, cf_packed paths, cf_error *err)
{
    cf_query query = cf_query_start(paths.manifest, err, "SELECT 1 FROM dataset WHERE id = ?");

    (void)context;
    cf_query_int(&query, paths.dataset);
    int rc = cf_query_found(&query, cf_query_row(&query));
    return rc == 0 ? cf_packed_clear(paths, err) : CF_MIN(rc, 0);
}

int cf_content_remove_orphans(cf_manifest *manifest, int64_t *limit, cf_error *err)
{
    cf_idset pieces = {0};
    sweep s = {.manifest = manifest, .live = &pieces};
    int rc = cf_piece_scan(manifest, note_piece, &pieces, err);

    s.limit = limit;
    if (rc == 0)
        rc = sweep_table(&s, CF_PACKED_HINT, sweep_hint, err);
    cf_idset_free(&pieces);
    return rc < 0 ? rc : cf_packed_tables(manifest, CF_PACKED_PATH, 0, clear_if_orphan, NULL, err);
}
