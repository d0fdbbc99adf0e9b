/* Interned schemas. Removing a thousand columns one by one makes a thousand lists that are nearly
 * the same, so a long one is stored as its difference from a recent one that is stored whole. */
#include <errno.h>
#include <string.h>
#include <xxhash.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "src/manifest/catalog.h"
#include "src/manifest/sql.h"

#define LONG_BYTES 512
#define WORTHWHILE_PART 16
#define FRAME_BYTES 32
#define FIELDS_MAX (1U << 30)

/* The first two columns that the queries give. */
#define STORED "s.fields, (SELECT fields FROM schema WHERE id = s.base)"

static int expand(cf_bytes difference, cf_bytes base, cf_buf *out)
{
    unsigned long long size = ZSTD_getFrameContentSize(difference.at, difference.left);

    if (size > FIELDS_MAX)
        return -EBADMSG;
    ZSTD_DCtx *zstd = cf_buf_reserve(out, size) < 0 ? NULL : ZSTD_createDCtx();
    if (!zstd)
        return -ENOMEM;
    size_t got = ZSTD_DCtx_refPrefix(zstd, base.at, base.left);
    if (!ZSTD_isError(got))
        got = ZSTD_decompressDCtx(zstd, out->data, size, difference.at, difference.left);
    ZSTD_freeDCtx(zstd);
    if (ZSTD_isError(got))
        return ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation ? -ENOMEM : -EBADMSG;
    out->len = got;
    return 0;
}

/* Gives a row's list of columns, which may lie in `room`. */
static int fields_of(cf_query *query, cf_buf *room, cf_bytes *out)
{
    cf_bytes base = cf_query_bytes(query, 1);

    *out = cf_query_bytes(query, 0);
    if (base.left == 0)
        return 0;
    cf_buf_clear(room);
    int rc = expand(*out, base, room);
    *out = cf_bytes_of(room->data, room->len);
    return rc;
}

int cf_catalog_schema(cf_manifest *manifest, int64_t id, cf_schema *out, cf_error *err)
{
    cf_query query =
        cf_query_start(manifest, err, "SELECT " STORED ", hash FROM schema s WHERE id = ?");
    cf_buf room = {0};
    cf_bytes fields;

    cf_query_int(&query, id);
    int rc = cf_query_row(&query) ? fields_of(&query, &room, &fields) : -EBADMSG;
    if (rc == 0)
        rc = (int64_t)XXH3_64bits(fields.at, fields.left) == sqlite3_column_int64(query.stmt, 2)
                 ? cf_schema_decode(&fields, out)
                 : -EBADMSG;
    cf_buf_free(&room);
    if (cf_query_end(&query) < 0)
        return query.rc;
    if (rc == -EBADMSG)
        return cf_fail(err, -EIO, "a list of columns is damaged in the manifest");
    return cf_check(err, rc);
}

/* Leaves *id 0 if there is none. */
static int find_equal(cf_manifest *manifest, const cf_buf *fields, int64_t hash, int64_t *id,
                      cf_error *err)
{
    cf_query query =
        cf_query_start(manifest, err, "SELECT " STORED ", id FROM schema s WHERE hash = ?");
    cf_buf room = {0};
    cf_bytes stored;

    cf_query_int(&query, hash);
    while (!*id && cf_query_row(&query)) {
        int rc = fields_of(&query, &room, &stored);
        if (rc == -ENOMEM)
            cf_query_heed(&query, cf_check(err, rc));
        if (rc == 0 && stored.left == fields->len && !memcmp(stored.at, fields->data, fields->len))
            *id = sqlite3_column_int64(query.stmt, 2);
    }
    cf_buf_free(&room);
    return cf_query_end(&query);
}

/* Whether the difference is small enough to keep. Failing to make it only costs room. */
static bool subtract(const cf_buf *fields, cf_bytes base, cf_buf *out)
{
    size_t room = fields->len / WORTHWHILE_PART + FRAME_BYTES;
    ZSTD_CCtx *zstd =
        cf_buf_reserve(out, ZSTD_compressBound(fields->len)) < 0 ? NULL : ZSTD_createCCtx();

    if (!zstd)
        return false;
    size_t size = ZSTD_CCtx_refPrefix(zstd, base.at, base.left);
    if (!ZSTD_isError(size))
        size = ZSTD_compress2(zstd, out->data, out->cap, fields->data, fields->len);
    ZSTD_freeCCtx(zstd);
    out->len = size <= room ? size : 0;
    return out->len > 0;
}

/* Leaves *base 0 if no recent schema is close. */
static int find_base(cf_manifest *manifest, const cf_buf *fields, int64_t *base, cf_buf *difference,
                     cf_error *err)
{
    cf_query query =
        cf_query_start(manifest, err,
                       "SELECT id, fields FROM schema WHERE id IN (SELECT ifnull(base, id)"
                       " FROM schema ORDER BY id DESC LIMIT 8) ORDER BY id DESC");

    while (!*base && cf_query_row(&query)) {
        cf_bytes whole = cf_query_bytes(&query, 1);
        if (whole.left >= LONG_BYTES && subtract(fields, whole, difference))
            *base = sqlite3_column_int64(query.stmt, 0);
    }
    return cf_query_end(&query);
}

static int add(cf_manifest *manifest, const cf_buf *fields, int64_t hash, int64_t *id,
               cf_error *err)
{
    cf_buf difference = {0};
    int64_t base = 0;
    int rc = fields->len < LONG_BYTES ? 0 : find_base(manifest, fields, &base, &difference, err);

    if (rc == 0) {
        const cf_buf *stored = base ? &difference : fields;
        cf_query query = cf_query_start(
            manifest, err, "INSERT INTO schema VALUES(NULL, ?, ?, nullif(?, 0)) RETURNING id");
        cf_query_int(&query, hash);
        cf_query_blob(&query, stored->data, stored->len);
        cf_query_int(&query, base);
        rc = cf_query_number(&query, id);
    }
    cf_buf_free(&difference);
    return CF_MIN(rc, 0);
}

int cf_catalog_intern(cf_manifest *manifest, const cf_schema *schema, int64_t *id, cf_error *err)
{
    cf_buf fields = {0};
    int rc = cf_check(err, cf_schema_encode(schema, &fields));
    int64_t hash = (int64_t)XXH3_64bits(fields.data, fields.len);

    *id = 0;
    if (rc == 0)
        rc = find_equal(manifest, &fields, hash, id, err);
    if (rc == 0 && !*id)
        rc = add(manifest, &fields, hash, id, err);
    cf_buf_free(&fields);
    return rc;
}
