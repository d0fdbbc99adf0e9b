#include "src/manifest/content.h"

#include <errno.h>

#include "src/base/idset.h"
#include "src/manifest/sql.h"
#include "src/manifest/tables.h"

#define ITEMS(table)                                                                               \
    "CREATE TABLE IF NOT EXISTS " table                                                            \
    "(dataset INTEGER, col INTEGER, key, born INTEGER, died INTEGER, hash INTEGER, value BLOB, "   \
    "PRIMARY KEY(dataset, col, key, born)) WITHOUT ROWID;"
const char cf_content_tables[] = ITEMS("tail") ITEMS(
    "entry") "CREATE TABLE piece(id INTEGER PRIMARY KEY AUTOINCREMENT, size INTEGER, hash INTEGER,"
             " base INTEGER, depth INTEGER, length INTEGER, start INTEGER, bundle INTEGER);"
             "CREATE TABLE bundle(id INTEGER PRIMARY KEY, file INTEGER, offset INTEGER, stored "
             "INTEGER,"
             " size INTEGER);"
             "CREATE TABLE loose(piece INTEGER PRIMARY KEY, weight INTEGER, bytes BLOB);"
             "CREATE TABLE recipe(id INTEGER PRIMARY KEY AUTOINCREMENT, hash INTEGER, pieces BLOB);"
             "CREATE TABLE hint(key INTEGER PRIMARY KEY, target INTEGER);";

#define SELECT_PIECES                                                                              \
    "SELECT p.id, p.size, hash, base, depth, length, start, bundle, file, offset, stored, b.size"  \
    " FROM piece p LEFT JOIN bundle b ON b.id = bundle"

static uint64_t number(cf_query *q, int column)
{
    return (uint64_t)sqlite3_column_int64(q->stmt, column);
}

static cf_query start_with(cf_manifest *manifest, cf_error *err, const char *sql,
                           const uint64_t *numbers, size_t count)
{
    cf_query q = cf_query_start(manifest, err, sql);

    for (size_t i = 0; i < count; i++)
        cf_query_int(&q, (int64_t)numbers[i]);
    return q;
}

static int run_insert(cf_query *q, uint64_t *id)
{
    cf_query_row(q);
    if (q->rc == 0)
        *id = (uint64_t)sqlite3_last_insert_rowid(sqlite3_db_handle(q->stmt));
    return cf_query_end(q);
}

static void copy_column(cf_query *q, int column, cf_buf *out)
{
    cf_bytes bytes = cf_query_bytes(q, column);

    cf_buf_clear(out);
    cf_query_heed(q, cf_check(q->err, cf_buf_add(out, bytes.at, bytes.left)));
}

static cf_piece piece_of(cf_query *q)
{
    cf_bundle bundle = {number(q, 7), number(q, 8), number(q, 9), number(q, 10), number(q, 11)};

    return (cf_piece){number(q, 0), number(q, 1), number(q, 2), number(q, 3),
                      number(q, 4), number(q, 5), number(q, 6), bundle};
}

static int visit_pieces(cf_query q, cf_piece_fn visit, void *context)
{
    while (cf_query_row(&q)) {
        cf_piece piece = piece_of(&q);
        cf_query_heed(&q, visit(context, &piece, q.err));
    }
    return cf_query_end(&q);
}

int cf_piece_find(cf_manifest *manifest, uint64_t id, cf_piece *out, cf_error *err)
{
    cf_query q = start_with(manifest, err, SELECT_PIECES " WHERE p.id = ?", &id, 1);
    bool found = cf_query_row(&q);

    if (found)
        *out = piece_of(&q);
    return cf_query_found(&q, found);
}

int cf_piece_insert(cf_manifest *manifest, cf_piece *piece, cf_error *err)
{
    const uint64_t row[] = {piece->size,   piece->hash,  piece->base,     piece->depth,
                            piece->length, piece->start, piece->bundle.id};
    cf_query q = start_with(manifest, err, "INSERT INTO piece VALUES(NULL, ?, ?, ?, ?, ?, ?, ?)",
                            row, CF_COUNT(row));

    return run_insert(&q, &piece->id);
}

int cf_piece_move(cf_manifest *manifest, const cf_piece *piece, cf_error *err)
{
    const uint64_t row[] = {piece->start, piece->bundle.id, piece->id};
    cf_query q = start_with(manifest, err, "UPDATE piece SET start = ?, bundle = ? WHERE id = ?",
                            row, CF_COUNT(row));

    return cf_query_run(&q);
}

int cf_piece_scan(cf_manifest *manifest, cf_piece_fn visit, void *context, cf_error *err)
{
    return visit_pieces(cf_query_start(manifest, err, SELECT_PIECES " ORDER BY p.id"), visit,
                        context);
}

int cf_bundle_insert(cf_manifest *manifest, cf_bundle *bundle, cf_error *err)
{
    const uint64_t row[] = {bundle->file, bundle->offset, bundle->stored, bundle->size};
    cf_query q = start_with(manifest, err, "INSERT INTO bundle VALUES(NULL, ?, ?, ?, ?)", row,
                            CF_COUNT(row));

    return run_insert(&q, &bundle->id);
}

int cf_bundle_remove_unused(cf_manifest *manifest, cf_error *err)
{
    cf_query q = cf_query_start(manifest, err,
                                "DELETE FROM bundle WHERE id NOT IN (SELECT bundle FROM piece)");

    return cf_query_run(&q);
}

int cf_bundle_scan_packs(cf_manifest *manifest, cf_pack_fn visit, void *context, cf_error *err)
{
    cf_query q = cf_query_start(manifest, err,
                                "SELECT file, sum(stored * live / size) FROM bundle JOIN"
                                " (SELECT bundle, sum(length) AS live FROM piece GROUP BY bundle)"
                                " ON id = bundle GROUP BY file");

    while (cf_query_row(&q))
        cf_query_heed(&q, visit(context, number(&q, 0), number(&q, 1), err));
    return cf_query_end(&q);
}

int cf_loose_find(cf_manifest *manifest, uint64_t piece, cf_buf *out, cf_error *err)
{
    cf_query q = start_with(manifest, err, "SELECT bytes FROM loose WHERE piece = ?", &piece, 1);
    bool found = cf_query_row(&q);

    if (found)
        copy_column(&q, 0, out);
    return cf_query_found(&q, found);
}

/* Each row carries the running total, so that an insertion reads one row and not all. */
int cf_loose_insert(cf_manifest *manifest, uint64_t piece, cf_bytes stored, uint64_t weight,
                    uint64_t *total, cf_error *err)
{
    cf_query q =
        cf_query_start(manifest, err, "SELECT weight FROM loose ORDER BY piece DESC LIMIT 1");
    const uint64_t row[] = {piece, weight + (cf_query_row(&q) ? number(&q, 0) : 0)};
    int rc = cf_query_end(&q);

    if (rc < 0)
        return rc;
    *total = row[1];
    q = start_with(manifest, err, "INSERT INTO loose VALUES(?, ?, ?)", row, CF_COUNT(row));
    cf_query_blob(&q, stored.at, stored.left);
    return cf_query_run(&q);
}

int cf_loose_scan(cf_manifest *manifest, cf_piece_fn visit, void *context, cf_error *err)
{
    static const char sql[] = SELECT_PIECES " WHERE p.id IN (SELECT piece FROM loose)";

    return visit_pieces(cf_query_start(manifest, err, sql), visit, context);
}

int cf_loose_release(cf_manifest *manifest, cf_error *err)
{
    cf_query q = cf_query_start(
        manifest, err,
        "DELETE FROM loose WHERE (SELECT bundle FROM piece WHERE id = loose.piece) != 0");
    int rc = cf_query_run(&q);

    if (rc < 0)
        return rc;
    q = cf_query_start(manifest, err, "UPDATE loose SET weight = 0");
    return cf_query_run(&q);
}

int cf_recipe_find(cf_manifest *manifest, uint64_t id, uint64_t *hash, cf_buf *pieces,
                   cf_error *err)
{
    const char *sql = pieces ? "SELECT hash, pieces FROM recipe WHERE id = ?"
                             : "SELECT hash FROM recipe WHERE id = ?";
    cf_query q = start_with(manifest, err, sql, &id, 1);
    bool found = cf_query_row(&q);

    if (found)
        *hash = number(&q, 0);
    if (found && pieces)
        copy_column(&q, 1, pieces);
    return cf_query_found(&q, found);
}

int cf_recipe_insert(cf_manifest *manifest, uint64_t hash, cf_bytes pieces, uint64_t *id,
                     cf_error *err)
{
    cf_query q = start_with(manifest, err, "INSERT INTO recipe VALUES(NULL, ?, ?)", &hash, 1);

    cf_query_blob(&q, pieces.at, pieces.left);
    return run_insert(&q, id);
}

/* The low 40 bits of the hash, then the kind: a key that SQLite stores in six bytes. */
static uint64_t hint_key(cf_hint_kind kind, uint64_t hash)
{
    return (hash & ((UINT64_C(1) << 40) - 1)) << 2 | kind;
}

int cf_hint_find(cf_manifest *manifest, cf_hint_kind kind, uint64_t hash, uint64_t *target,
                 cf_error *err)
{
    uint64_t key = hint_key(kind, hash);
    cf_query q = start_with(manifest, err, "SELECT target FROM hint WHERE key = ?", &key, 1);
    bool found = cf_query_row(&q);

    if (found)
        *target = number(&q, 0);
    return cf_query_found(&q, found);
}

int cf_hint_put(cf_manifest *manifest, cf_hint_kind kind, uint64_t hash, uint64_t target,
                cf_error *err)
{
    const uint64_t row[] = {hint_key(kind, hash), target};
    cf_query q = start_with(manifest, err, "REPLACE INTO hint VALUES(?, ?)", row, CF_COUNT(row));

    return cf_query_run(&q);
}

static int delete_absent(cf_manifest *manifest, const char *select, const char *delete,
                         const cf_idset *live, int64_t *limit, cf_error *err)
{
    cf_query q = cf_query_start(manifest, err, select);
    cf_buf dead = {0};

    while (*limit > 0 && cf_query_row(&q)) {
        uint64_t id = number(&q, 0);
        if (cf_idset_has(live, id))
            continue;
        cf_query_heed(&q, cf_check(err, cf_buf_varint(&dead, id)));
        --*limit;
    }
    int rc = cf_query_end(&q);
    for (cf_bytes ids = cf_bytes_of(dead.data, dead.len); rc == 0 && ids.left > 0;) {
        uint64_t id = cf_bytes_varint(&ids);
        q = start_with(manifest, err, delete, &id, 1);
        rc = cf_query_run(&q);
    }
    cf_buf_free(&dead);
    return rc;
}

int cf_content_sweep(cf_manifest *manifest, const cf_idset *pieces, const cf_idset *recipes,
                     int64_t limit, cf_error *err)
{
    int rc = delete_absent(manifest, "SELECT id FROM recipe", "DELETE FROM recipe WHERE id = ?",
                           recipes, &limit, err);

    if (rc == 0)
        rc = delete_absent(manifest, "SELECT id FROM piece ORDER BY id DESC",
                           "DELETE FROM piece WHERE id = ?", pieces, &limit, err);
    return rc < 0 ? rc : limit == 0;
}

int cf_content_migrate(cf_manifest *manifest, cf_error *err)
{
#define COPY(table) ("INSERT OR IGNORE INTO main." table " SELECT * FROM old." table)
    static const char *const steps[] = {COPY("tail"),   COPY("entry"),  COPY("paths"),
                                        COPY("piece"),  COPY("bundle"), COPY("loose"),
                                        COPY("recipe"), COPY("hint")};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < CF_COUNT(steps); i++)
        rc = cf_query_do(manifest, err, steps[i]);
    return rc;
}

int cf_content_remove_orphans(cf_manifest *manifest, int64_t *limit, cf_error *err)
{
    static const char *const sql[] = {
        ("DELETE FROM loose WHERE piece IN"
         " (SELECT piece FROM loose WHERE piece NOT IN (SELECT id FROM piece) LIMIT ?)"),
        ("DELETE FROM bundle WHERE id IN"
         " (SELECT id FROM bundle WHERE id NOT IN (SELECT bundle FROM piece) LIMIT ?)"),
        ("DELETE FROM hint WHERE key IN (SELECT key FROM hint WHERE iif(key & 3 = 2,"
         " target NOT IN (SELECT id FROM recipe), target NOT IN (SELECT id FROM piece)) LIMIT ?)"),
        ("DELETE FROM paths WHERE (dataset, path) IN (SELECT dataset, path FROM paths"
         " WHERE dataset NOT IN (SELECT id FROM dataset) LIMIT ?)")};
    int rc = 0;

    for (size_t i = 0; rc == 0 && *limit > 0 && i < CF_COUNT(sql); i++) {
        cf_query query = cf_query_start(manifest, err, sql[i]);
        cf_query_int(&query, *limit);
        cf_query_row(&query);
        if (query.rc == 0)
            *limit -= sqlite3_changes(sqlite3_db_handle(query.stmt));
        rc = cf_query_end(&query);
    }
    return rc;
}
