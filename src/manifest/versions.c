#include "src/manifest/versions.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "src/manifest/connection.h"
#include "src/manifest/lineage.h"

/* A run stays within one stretch of version numbers, and grows by so many at a time. */
#define STRETCH 256
#define JOIN_EVERY 32
#define ZSTD_LEVEL 6
#define RUN_BYTES_MAX (1U << 30)

#define AT(member) offsetof(cf_version, member)

/* The 64-bit members that a run stores, in their order there. */
static const size_t stored[] = {AT(time),      AT(rows),       AT(fragments),    AT(sealed),
                                AT(end),       AT(tail_bytes), AT(rows_changed), AT(rewritten),
                                AT(action),    AT(uid.high),   AT(uid.low),      AT(parent.high),
                                AT(parent.low)};

/* Versions, newest first. Their texts are offsets into `texts` until the list is complete. */
typedef struct listed {
    cf_version version;
    size_t detail, message;
} listed;

typedef struct list {
    cf_buf entries, texts;
} list;

static uint64_t *member(cf_version *version, size_t i)
{
    return (uint64_t *)((char *)version + stored[i]);
}

static size_t count_of(const list *versions)
{
    return versions->entries.len / sizeof(listed);
}

static listed *item(const list *versions, size_t i)
{
    return (listed *)versions->entries.data + i;
}

static cf_version_entry entry_at(const list *versions, size_t i)
{
    const char *texts = (const char *)versions->texts.data;
    const listed *one = item(versions, i);

    return (cf_version_entry){one->version, texts + one->detail, texts + one->message};
}

static void list_free(list *versions)
{
    cf_buf_free(&versions->entries);
    cf_buf_free(&versions->texts);
}

static int check_version(const cf_version *v, cf_error *err)
{
    if ((unsigned)v->op < CF_OPS && v->sealed <= v->end && v->rows <= v->end &&
        v->fragments <= v->sealed && v->end - v->sealed <= CF_PAGE_ROWS)
        return 0;
    return cf_fail(err, -EIO, "version %lld is damaged in the manifest", (long long)v->number);
}

void cf_versions_read_row(cf_query *query, cf_version *out)
{
    int64_t n[CF_VERSION_COLUMN_COUNT - 2];

    for (size_t i = 0; i < CF_COUNT(n); i++)
        n[i] = sqlite3_column_int64(query->stmt, (int)i);
    *out = (cf_version){n[0],
                        n[1],
                        n[2],
                        (cf_op)CF_MIN((uint64_t)n[3], CF_OPS),
                        n[4],
                        n[5],
                        n[6],
                        n[7],
                        n[8],
                        n[9],
                        n[10],
                        n[11],
                        n[12],
                        cf_query_get_uid(query, CF_COUNT(n)),
                        cf_query_get_uid(query, CF_COUNT(n) + 1),
                        false};
    cf_query_heed(query, check_version(out, query->err));
}

static size_t take_text(cf_bytes *in, const uint8_t *start)
{
    size_t at = (size_t)(in->at - start);

    cf_bytes_take(in, strnlen((const char *)in->at, in->left) + 1);
    return at;
}

static void parse_run(const cf_version *newest, list *out)
{
    cf_bytes in = cf_bytes_of(out->texts.data, out->texts.len);
    cf_version start = *newest;
    size_t count = count_of(out);

    for (size_t i = 0; i < count; i++) {
        cf_version *version = &item(out, i)->version;
        *version = *newest;
        version->number -= (int64_t)i + 1;
        version->op = (cf_op)cf_bytes_byte(&in);
    }
    for (size_t m = 0; m < CF_COUNT(stored); m++) {
        uint64_t value = *member(&start, m);
        for (size_t i = 0; i < count; i++) {
            uint64_t step = cf_bytes_varint(&in);
            *member(&item(out, i)->version, m) = value -= cf_unzigzag(step);
        }
    }
    for (size_t i = 0; i < count && !in.failed; i++)
        item(out, i)->detail = take_text(&in, out->texts.data);
    for (size_t i = 0; i < count && !in.failed; i++)
        item(out, i)->message = take_text(&in, out->texts.data);
    if (in.failed || in.left)
        out->entries.len = 0;
}

/* Lists the versions from `first` up to the one before `newest`. */
static int unpack(const cf_version *newest, int64_t first, cf_bytes packed, list *out,
                  cf_error *err)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed.at, packed.left);
    uint64_t count = (uint64_t)newest->number - (uint64_t)first;

    if (size <= RUN_BYTES_MAX && count < STRETCH) {
        if (cf_buf_reserve(&out->texts, size) < 0 ||
            cf_buf_reserve(&out->entries, count * sizeof(listed)) < 0)
            return cf_check(err, -ENOMEM);
        size_t got = ZSTD_decompress(out->texts.data, size, packed.at, packed.left);
        if (ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation)
            return cf_check(err, -ENOMEM);
        out->texts.len = got == size ? size : 0;
        out->entries.len = count * sizeof(listed);
        parse_run(newest, out);
    }
    if (count_of(out) == 0)
        return cf_fail(err, -EIO, "the versions before %lld are damaged in the manifest",
                       (long long)newest->number);
    return 0;
}

static void destroy_list(void *versions)
{
    list_free(versions);
    free(versions);
}

/* Each file of a folder has its own version, so a listing looks in the same runs again and again.
 */
static int share_run(cf_query *query, const cf_version *newest, int64_t first, cf_cached **out)
{
    cf_bytes packed = cf_query_bytes(query, CF_VERSION_COLUMN_COUNT + 3);
    cf_cache *cache = query->connection->manifest->runs;
    const uint64_t key[] = {(uint64_t)newest->dataset, (uint64_t)newest->number, newest->uid.high,
                            newest->uid.low, XXH3_64bits(packed.at, packed.left)};

    if (query->rc < 0 || (*out = cf_cache_get(cache, key, sizeof key)))
        return query->rc;
    list *versions = calloc(1, sizeof *versions);
    if (!versions)
        return cf_check(query->err, -ENOMEM);
    int rc = unpack(newest, first, packed, versions, query->err);
    if (rc < 0) {
        destroy_list(versions);
        return rc;
    }
    *out = cf_cache_put(cache, key, sizeof key, versions,
                        versions->entries.cap + versions->texts.cap, destroy_list);
    return *out ? 0 : cf_check(query->err, -ENOMEM);
}

typedef struct scan {
    int64_t oldest, newest;
    cf_version_entry_fn visit;
    void *context;
} scan;

static int visit_row(scan *s, cf_query *query)
{
    cf_version_entry entry = {.detail = cf_query_string(query, CF_VERSION_COLUMN_COUNT),
                              .message = cf_query_string(query, CF_VERSION_COLUMN_COUNT + 1)};
    int64_t first = sqlite3_column_int64(query->stmt, CF_VERSION_COLUMN_COUNT + 2);
    int rc = 0;

    cf_versions_read_row(query, &entry.version);
    if (query->rc == 0 && entry.version.number <= s->newest)
        rc = s->visit(s->context, &entry, query->err);
    if (rc != 0 || first == 0 || first > s->newest || entry.version.number <= s->oldest)
        return rc;
    cf_cached *run = NULL;
    if ((rc = share_run(query, &entry.version, first, &run)) < 0)
        return rc;
    const list *earlier = cf_cached_object(run);
    int64_t top = entry.version.number - 1;
    for (int64_t n = CF_MIN(top, s->newest); rc == 0 && n >= CF_MAX(first, s->oldest); n--) {
        entry = entry_at(earlier, (size_t)(top - n));
        if ((rc = check_version(&entry.version, query->err)) == 0)
            rc = s->visit(s->context, &entry, query->err);
    }
    cf_cached_release(run);
    return rc;
}

int cf_versions_scan(cf_manifest *manifest, int64_t dataset, int64_t oldest, int64_t newest,
                     cf_version_entry_fn visit, void *context, cf_error *err)
{
#define SELECT "SELECT " CF_VERSION_COLUMNS ", detail, message, first, earlier FROM version"
    scan s = {.oldest = oldest, .newest = newest, .visit = visit, .context = context};
    cf_query query = cf_query_start(
        manifest, err,
        oldest == newest ? SELECT
            " WHERE dataset = ?1 AND number >= max(?2, ?3) ORDER BY number LIMIT 1"
                         : SELECT
            " WHERE dataset = ?1 AND number BETWEEN ?2 AND ifnull((SELECT min(number)"
            " FROM version WHERE dataset = ?1 AND number >= ?3), ?3) ORDER BY number DESC");

    cf_query_int(&query, dataset);
    cf_query_int(&query, oldest);
    cf_query_int(&query, newest);
    while (cf_query_row(&query))
        cf_query_heed(&query, visit_row(&s, &query));
    return cf_query_end(&query);
}

/* With no `packed`, the row holds one version. */
static int insert(cf_manifest *manifest, const cf_version_entry *entry, int64_t first,
                  const cf_buf *packed, cf_error *err)
{
    const cf_version *v = &entry->version;
    const int64_t numbers[] = {v->dataset, v->number,     v->time,         v->op,
                               v->schema,  v->rows,       v->fragments,    v->sealed,
                               v->end,     v->tail_bytes, v->rows_changed, v->rewritten};
    cf_query query = cf_query_start(manifest, err,
                                    "INSERT INTO version VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
                                    " ?, ?, ?, ?, nullif(?, ''), ?, ?)");

    for (size_t i = 0; i < CF_COUNT(numbers); i++)
        cf_query_int(&query, numbers[i]);
    cf_query_text(&query, entry->detail);
    cf_query_uid(&query, v->uid);
    cf_query_uid(&query, v->parent);
    cf_query_int(&query, v->action);
    cf_query_text(&query, entry->message);
    if (packed) {
        cf_query_int(&query, first);
        cf_query_blob(&query, packed->data, packed->len);
    }
    return cf_query_run(&query);
}

static int pack(const list *versions, size_t from, size_t to, cf_buf *out)
{
    cf_buf plain = {0};

    for (size_t i = from + 1; i < to; i++)
        cf_buf_byte(&plain, (uint8_t)item(versions, i)->version.op);
    for (size_t m = 0; m < CF_COUNT(stored); m++)
        for (size_t i = from + 1; i < to; i++) {
            uint64_t step = *member(&item(versions, i - 1)->version, m) -
                            *member(&item(versions, i)->version, m);
            cf_buf_varint(&plain, cf_zigzag(step));
        }
    for (size_t i = from + 1; i < to; i++)
        cf_buf_add(&plain, entry_at(versions, i).detail, strlen(entry_at(versions, i).detail) + 1);
    for (size_t i = from + 1; i < to; i++)
        cf_buf_add(&plain, entry_at(versions, i).message,
                   strlen(entry_at(versions, i).message) + 1);
    int rc = plain.failed ? -ENOMEM : cf_buf_reserve(out, ZSTD_compressBound(plain.len));
    size_t size =
        rc < 0 ? 0 : ZSTD_compress(out->data, out->cap, plain.data, plain.len, ZSTD_LEVEL);
    cf_buf_free(&plain);
    out->len = ZSTD_isError(size) ? 0 : size;
    return out->len ? 0 : -ENOMEM;
}

static bool follows(const cf_version *later, const cf_version *earlier)
{
    return later->number == earlier->number + 1 && later->schema == earlier->schema;
}

/* Inserts the versions at [from, to) of the list, in as few rows as can be. */
static int insert_runs(cf_manifest *manifest, const list *versions, size_t from, size_t to,
                       cf_error *err)
{
    cf_buf packed = {0};
    int rc = 0;

    for (size_t end = from; rc == 0 && from < to; from = end) {
        while (++end < to &&
               follows(&item(versions, end - 1)->version, &item(versions, end)->version))
            continue;
        cf_version_entry newest = entry_at(versions, from);
        bool alone = end == from + 1;
        cf_buf_clear(&packed);
        if (alone || (rc = cf_check(err, pack(versions, from, end, &packed))) == 0)
            rc = insert(manifest, &newest, item(versions, end - 1)->version.number,
                        alone ? NULL : &packed, err);
    }
    cf_buf_free(&packed);
    return rc;
}

static int add_to_list(void *context, const cf_version_entry *entry, cf_error *err)
{
    list *versions = context;
    size_t detail = strlen(entry->detail) + 1;
    listed one = {entry->version, versions->texts.len, versions->texts.len + detail};

    cf_buf_add(&versions->texts, entry->detail, detail);
    cf_buf_add(&versions->texts, entry->message, strlen(entry->message) + 1);
    return cf_check(err, versions->texts.failed ? -ENOMEM
                                                : cf_buf_add(&versions->entries, &one, sizeof one));
}

static int64_t stretch_start(int64_t number)
{
    return (number - 1) / STRETCH * STRETCH + 1;
}

/* Lists the versions of the stretch that holds `number`, and deletes their rows. */
static int take_stretch(cf_manifest *manifest, int64_t dataset, int64_t number, list *out,
                        cf_error *err)
{
    int64_t first = stretch_start(number), last = first + (STRETCH - 1);
    int rc = cf_versions_scan(manifest, dataset, first, last, add_to_list, out, err);

    if (rc < 0)
        return rc;
    cf_query query = cf_query_start(
        manifest, err, "DELETE FROM version WHERE dataset = ? AND number BETWEEN ? AND ?");
    cf_query_int(&query, dataset);
    cf_query_int(&query, first);
    cf_query_int(&query, last);
    return cf_query_run(&query);
}

int cf_versions_add(cf_manifest *manifest, const cf_version_entry *entry, cf_error *err)
{
    int64_t before = entry->version.number - 1;
    list versions = {0};
    int rc = 0;

    if (before > 0 && before % JOIN_EVERY == 0 &&
        (rc = take_stretch(manifest, entry->version.dataset, before, &versions, err)) == 0)
        rc = insert_runs(manifest, &versions, 0, count_of(&versions), err);
    list_free(&versions);
    return rc < 0 ? rc : insert(manifest, entry, 0, NULL, err);
}

/* Notes the versions at [from, to) of the list, in as few runs as their uids allow. */
static int remember(cf_manifest *manifest, const list *versions, size_t from, size_t to,
                    cf_error *err)
{
    cf_vacuumed_run run = {0};
    int rc = 0;

    for (size_t i = from; rc == 0 && i < to; i++) {
        const cf_version *v = &item(versions, i)->version;
        run = (cf_vacuumed_run){v->number, run.last ? run.last : v->number, v->uid,
                                run.last ? CF_MIN(run.time, v->time) : v->time};
        const cf_version *next = i + 1 < to ? &item(versions, i + 1)->version : NULL;
        if (next && next->number == v->number - 1 &&
            cf_uid_equal(next->uid, (cf_uid){v->uid.high, v->uid.low - 1}))
            continue;
        rc = cf_lineage_add(manifest, v->dataset, &run, err);
        run.last = 0;
    }
    return rc;
}

/* Removes those of [first, last] that lie in the stretch of `first`. */
static int remove_from_stretch(cf_manifest *manifest, int64_t dataset, int64_t first, int64_t last,
                               int64_t *limit, cf_error *err)
{
    list versions = {0};
    size_t from = 0;
    int rc = take_stretch(manifest, dataset, first, &versions, err);
    size_t count = count_of(&versions), to = count;

    while (from < to && item(&versions, from)->version.number > last)
        from++;
    while (from < to && item(&versions, to - 1)->version.number < first)
        to--;
    from = to - (size_t)CF_MIN((int64_t)(to - from), *limit);
    *limit -= (int64_t)(to - from);
    if (rc == 0)
        rc = insert_runs(manifest, &versions, 0, from, err);
    if (rc == 0)
        rc = remember(manifest, &versions, from, to, err);
    if (rc == 0)
        rc = insert_runs(manifest, &versions, to, count, err);
    list_free(&versions);
    return rc;
}

int cf_versions_remove(cf_manifest *manifest, int64_t dataset, int64_t first, int64_t last,
                       int64_t *limit, cf_error *err)
{
    int rc = 0;

    for (; rc == 0 && *limit > 0; first = stretch_start(first) + STRETCH) {
        cf_query next =
            cf_query_start(manifest, err,
                           "SELECT max(ifnull(first, number), ?2) FROM version"
                           " WHERE dataset = ?1 AND number >= ?2 ORDER BY number LIMIT 1");
        cf_query_int(&next, dataset);
        cf_query_int(&next, first);
        if ((rc = cf_query_number(&next, &first)) <= 0 || first > last)
            break;
        rc = remove_from_stretch(manifest, dataset, first, last, limit, err);
    }
    return CF_MIN(rc, 0);
}
