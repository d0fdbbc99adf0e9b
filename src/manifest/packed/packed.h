/* Packed tables: ordered records that cost a few bytes each, for what a store has millions of.
 *
 * A record starts as a recent row, in the table `tail`, and is merged into a compressed page of
 * about a thousand once its page has enough such rows. A recent row hides the page's record of the
 * same position. Where a record lies never shows. docs/format-packed.md gives the bytes.
 *
 * Any thread may read, and what writes needs the manifest's transaction. No query is running while
 * a caller's code does, so a visitor may write. Lookups return 1, 0 if there is none, or -errno. */
#ifndef CF_MANIFEST_PACKED_H
#define CF_MANIFEST_PACKED_H
#include "src/manifest/manifest.h"

#define CF_PACKED_NUMBERS 12
#define CF_PACKED_KEY_MAX 8192

/* The numbers are part of the format. */
typedef enum cf_packed_kind {
    CF_PACKED_TAIL,
    CF_PACKED_ENTRY,
    CF_PACKED_PATH,
    CF_PACKED_PIECE,
    CF_PACKED_RECIPE,
    CF_PACKED_HINT
} cf_packed_kind;

/* One table. Those that belong to no dataset or column have 0 there. */
typedef struct cf_packed {
    cf_manifest *manifest;
    cf_packed_kind kind;
    int64_t dataset;
    uint32_t column;
} cf_packed;

/* Records are in order of key, and then of serial, which is below 2^63. */
typedef struct cf_packed_at {
    cf_bytes key;
    uint64_t serial;
} cf_packed_at;

/* Each number is compressed as a column, and those that are 0 throughout cost nothing. */
typedef struct cf_packed_record {
    cf_packed_at at;
    uint64_t numbers[CF_PACKED_NUMBERS];
    cf_bytes bytes;
    bool removed; /* writing it removes the record at its position */
} cf_packed_record;

/* Looks records up. After a few lookups it keeps what it has read and asks the manifest no more, so
 * it may miss what was written since it began. Set `table` and zero the rest; one thread at a time.
 */
typedef struct cf_packed_reader {
    cf_packed table;
    struct cf_packed_leaf *single;
    cf_buf leaves;
    size_t lookups, last, weight;
} cf_packed_reader;

/* The result is valid until the reader's next call. */
int cf_packed_get(cf_packed_reader *reader, cf_packed_at at, cf_packed_record *out, cf_error *err);
/* The record of this key with the highest serial up to the given one. Only for tables from which
 * nothing is removed but by cf_packed_rewrite. */
int cf_packed_floor(cf_packed_reader *reader, cf_packed_at at, cf_packed_record *out,
                    cf_error *err);
/* Says how many lookups will follow, so that it can start to keep what it reads at once. */
void cf_packed_reader_expect(cf_packed_reader *reader, size_t lookups);
/* Forgets what was read, and leaves the reader fit for use. */
void cf_packed_reader_free(cf_packed_reader *reader);

/* Returns 0 to go on, 1 to stop, or -errno. */
typedef int (*cf_packed_fn)(void *context, const cf_packed_record *record, cf_error *err);

/* Visits [from, to) in order; `to` may be NULL. Returns 1 if the visitor stopped it. */
int cf_packed_scan(cf_packed table, cf_packed_at from, const cf_packed_at *to, cf_packed_fn visit,
                   void *context, cf_error *err);
/* Visits the tables of a kind that may have records: one dataset's, or all if `dataset` is 0. */
typedef int (*cf_packed_table_fn)(void *context, cf_packed table, cf_error *err);
int cf_packed_tables(cf_manifest *manifest, cf_packed_kind kind, int64_t dataset,
                     cf_packed_table_fn visit, void *context, cf_error *err);

/* Adds, replaces or removes one record. */
int cf_packed_put(cf_packed table, const cf_packed_record *record, cf_error *err);

/* Records to write together, in any order. Of two at one position the later counts. Zeroed, it is
 * empty. */
typedef struct cf_packed_batch {
    cf_buf rows, starts;
} cf_packed_batch;

int cf_packed_batch_add(cf_packed_batch *batch, const cf_packed_record *record, cf_error *err);
/* Writes them, straight into pages where they are many, and empties the batch. */
int cf_packed_write(cf_packed table, cf_packed_batch *batch, cf_error *err);
void cf_packed_batch_free(cf_packed_batch *batch);

/* Returns 1 if it changed a record's numbers or set `removed`, else 0 or -errno. It must not write.
 */
typedef int (*cf_packed_edit_fn)(void *context, cf_packed_record *record, cf_error *err);

/* Passes [from, to) through `edit`, and writes the pages that change. */
int cf_packed_rewrite(cf_packed table, cf_packed_at from, const cf_packed_at *to,
                      cf_packed_edit_fn edit, void *context, cf_error *err);
int cf_packed_clear(cf_packed table, cf_error *err);
/* Merges the recent rows of every table into their pages, but for a handful to a page. */
int cf_packed_settle(cf_manifest *manifest, cf_error *err);
#endif
