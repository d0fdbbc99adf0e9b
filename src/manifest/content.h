/* The manifest's records of blob content, which belong to no dataset and no version.
 *
 * A piece is a run of a file's bytes. Its payload is those bytes, or a delta against another piece.
 * A payload is loose, in the manifest, until it joins a bundle: payloads end to end in a pack file,
 * compressed as one. A recipe lists the parts of a file that has several. Hints map hashes to where
 * equal or similar bytes may be, and are never trusted.
 *
 * An id means the same bytes in every store: those of pieces count up from a random start, and a
 * recipe's is its hash. Lookups return 1, 0 if there is no such record, or -errno; callbacks return
 * as cf_item_fn does. */
#ifndef CF_MANIFEST_CONTENT_H
#define CF_MANIFEST_CONTENT_H
#include "src/base/idset.h"
#include "src/manifest/packed/packed.h"

#define CF_CONTENT_ID_MAX ((UINT64_C(1) << 62) - 1)

/* A content id is twice a piece's id, or twice a recipe's plus one. */
#define CF_CONTENT_OF_PIECE(id) ((id) << 1)
#define CF_CONTENT_OF_RECIPE(id) ((id) << 1 | 1)
#define CF_CONTENT_IS_RECIPE(content) (((content)&1) != 0)
#define CF_CONTENT_ROW(content) ((content) >> 1)

typedef struct cf_bundle {
    uint64_t file; /* 0 for a loose payload */
    uint64_t offset;
    uint64_t stored, size; /* zstd made it if stored < size */
} cf_bundle;

typedef struct cf_piece {
    uint64_t id;
    uint64_t size, hash; /* of the file's bytes */
    uint64_t base;       /* 0 unless the payload is a delta */
    uint64_t depth;      /* deltas down to a whole piece */
    uint64_t planes;     /* 0, or the cf_tensor_code by which the payload is split into planes */
    uint64_t length;     /* of the payload */
    uint64_t start;      /* of the payload within its bundle */
    cf_bundle bundle;
} cf_piece;

typedef int (*cf_piece_fn)(void *context, const cf_piece *piece, cf_error *err);

/* The table of pieces, recipes or hints. */
cf_packed cf_content_table(cf_manifest *manifest, cf_packed_kind kind);
/* Where a run of piece ids starts, given 64 random bits. */
uint64_t cf_piece_run_start(uint64_t random);

int cf_piece_find(cf_packed_reader *pieces, uint64_t id, cf_piece *out, cf_error *err);
/* For cf_packed_write. */
int cf_piece_add(cf_packed_batch *batch, const cf_piece *piece, cf_error *err);
/* Visits every piece, in order of id. */
int cf_piece_scan(cf_manifest *manifest, cf_piece_fn visit, void *context, cf_error *err);

/* A loose payload is compressed if it is shorter than its piece's `length`. */
int cf_loose_find(cf_manifest *manifest, uint64_t piece, cf_buf *out, cf_error *err);
int cf_loose_insert(cf_manifest *manifest, uint64_t piece, cf_bytes stored, uint64_t weight,
                    cf_error *err);
/* Appends the ids of the loose pieces, unless `ids` is NULL, and gives their weight. */
int cf_loose_list(cf_manifest *manifest, cf_buf *ids, uint64_t *weight, cf_error *err);
int cf_loose_remove(cf_manifest *manifest, uint64_t piece, cf_error *err);
/* Makes those that are left weigh nothing. */
int cf_loose_forgive(cf_manifest *manifest, cf_error *err);

/* Adds a part to a recipe's bytes: a content id, or 0 for zeros. *before starts as 0. Leaves a
 * failure in `stored`. */
void cf_recipe_append(cf_buf *stored, uint64_t *before, uint64_t content, uint64_t size);
/* Reads what that wrote. Returns false at the end, or with `stored->failed`. */
bool cf_recipe_next(cf_bytes *stored, uint64_t *before, uint64_t *content, uint64_t *size);
uint64_t cf_recipe_id(cf_bytes stored);
/* A recipe that fails its hash counts as missing. */
int cf_recipe_find(cf_manifest *manifest, uint64_t id, cf_buf *out, cf_error *err);
/* Does nothing if the recipe is there. */
int cf_recipe_insert(cf_manifest *manifest, cf_bytes stored, cf_error *err);

typedef enum cf_hint_kind { CF_HINT_EQUAL, CF_HINT_SIMILAR } cf_hint_kind;

/* Never 0. */
uint64_t cf_hint_key(cf_hint_kind kind, uint64_t hash);
int cf_hint_find(cf_packed_reader *hints, uint64_t key, uint64_t *piece, cf_error *err);
/* For cf_packed_write. */
int cf_hint_add(cf_packed_batch *batch, uint64_t key, uint64_t piece, cf_error *err);

/* Deletes up to `limit` of the recipes and pieces that are not listed. Returns 1 if more may be
 * left, else 0 or -errno. */
int cf_content_sweep(cf_manifest *manifest, const cf_idset *pieces, const cf_idset *recipes,
                     int64_t limit, cf_error *err);
/* Deletes hints and paths that lead nowhere, up to *limit, and takes them off it. */
int cf_content_remove_orphans(cf_manifest *manifest, int64_t *limit, cf_error *err);

/* Enters format 1's tail rows, entries, paths and content, in the migration's transaction. */
int cf_content_migrate(cf_manifest *manifest, cf_error *err);
#endif
