/* A leaf of a packed table: one page, and the recent rows from its first record up to the next
 * page's. What lies before the first page is a leaf without a page. For packed_*.c alone. */
#ifndef CF_MANIFEST_PACKED_LEAF_H
#define CF_MANIFEST_PACKED_LEAF_H
#include <string.h>

#include "src/base/cache.h"
#include "src/manifest/packed/packed_page.h"
#include "src/manifest/sql.h"

/* In a statement that cf_packed_query starts: its table, and the positions that were bound. */
#define CF_PACKED_OF_TABLE " WHERE kind = ?1 AND dataset = ?2 AND col = ?3"
#define CF_PACKED_IN_RANGE                                                                         \
    CF_PACKED_OF_TABLE " AND (key, serial) >= (?4, ?5) AND (key, serial) < (?6, ?7)"

extern const cf_packed_at cf_packed_first, cf_packed_end;

static inline int cf_packed_compare(cf_packed_at a, cf_packed_at b)
{
    size_t shared = CF_MIN(a.key.left, b.key.left);
    int order = shared ? memcmp(a.key.at, b.key.at, shared) : 0;

    if (order != 0)
        return order;
    if (a.key.left != b.key.left)
        return a.key.left < b.key.left ? -1 : 1;
    return (a.serial > b.serial) - (a.serial < b.serial);
}

/* Zeroed, it is empty. */
typedef struct cf_packed_leaf {
    cf_packed_at low, high;
    int64_t row; /* of the page in SQLite, or 0 */
    uint64_t hash;
    cf_cached *held;
    const cf_packed_page *page;
    size_t passed;          /* of its records, by the last lookup */
    cf_packed_batch recent; /* in order */
    cf_buf low_key, high_key;
} cf_packed_leaf;

cf_query cf_packed_query(cf_packed table, cf_packed_at at, cf_error *err, const char *sql);
void cf_packed_bind(cf_query *query, cf_packed_at at);

/* Each of these replaces the leaf with the one that holds `at`, as of one moment. */

/* Reads only its bounds. */
int cf_packed_leaf_find(cf_packed table, cf_packed_at at, cf_packed_leaf *leaf, cf_error *err);
/* Reads its page and all its recent rows. */
int cf_packed_leaf_load(cf_packed table, cf_packed_at at, cf_packed_leaf *leaf, cf_error *err);
/* Reads its page, and the recent rows in [at, to). */
int cf_packed_leaf_load_range(cf_packed table, cf_packed_at at, cf_packed_at to,
                              cf_packed_leaf *leaf, cf_error *err);
/* Reads no more than cf_packed_leaf_floor needs for `at`. */
int cf_packed_leaf_load_floor(cf_packed table, cf_packed_at at, cf_packed_leaf *leaf,
                              cf_error *err);
void cf_packed_leaf_free(cf_packed_leaf *leaf);

/* Gives the last record up to `at`, also a removed one, if there is any. */
bool cf_packed_leaf_floor(cf_packed_leaf *leaf, cf_packed_at at, cf_packed_record *out);

/* Goes through a leaf in order. */
typedef struct cf_packed_cursor {
    const cf_packed_leaf *leaf;
    size_t in_page, in_recent;
} cf_packed_cursor;

cf_packed_cursor cf_packed_cursor_at(const cf_packed_leaf *leaf, cf_packed_at at);
/* Gives the next record that is not removed, if there is any. */
bool cf_packed_cursor_next(cf_packed_cursor *cursor, cf_packed_record *out);

void cf_packed_batch_sort(cf_packed_batch *batch);
size_t cf_packed_batch_count(const cf_packed_batch *batch);
cf_packed_at cf_packed_batch_at(const cf_packed_batch *batch, size_t index);
void cf_packed_batch_record(const cf_packed_batch *batch, size_t index, cf_packed_record *out);
#endif
