/* The manifest's tables of blob content, which belong to no dataset and no version.
 *
 * A piece is a run of a file's bytes. Its payload is those bytes, or a delta against an older
 * piece. A payload is loose, in the manifest, until it joins a bundle: payloads end to end in a
 * pack file, compressed as one. A recipe lists the pieces of a file that has several. Hints map
 * hashes to where equal or similar bytes may be, and are never trusted.
 *
 * Piece and recipe ids are never reused once committed. Lookups return 1, 0 if there is no such
 * row, or -errno; callbacks return as cf_item_fn does. */
#ifndef CF_MANIFEST_CONTENT_H
#define CF_MANIFEST_CONTENT_H
#include "src/base/idset.h"
#include "src/manifest/manifest.h"

/* Turns format 1's tables of files into these, inside the migration's transaction. */
int cf_content_migrate(cf_manifest *manifest, cf_error *err);

typedef struct cf_bundle {
    uint64_t id; /* 0 for a loose payload */
    uint64_t file, offset;
    uint64_t stored, size; /* zstd made it if stored < size */
} cf_bundle;

typedef struct cf_piece {
    uint64_t id;
    uint64_t size, hash; /* of the file's bytes */
    uint64_t base;       /* 0 unless the payload is a delta */
    uint64_t depth;      /* deltas down to a whole piece */
    uint64_t length;     /* of the payload */
    uint64_t start;      /* of the payload within its bundle */
    cf_bundle bundle;
} cf_piece;

typedef int (*cf_piece_fn)(void *context, const cf_piece *piece, cf_error *err);

int cf_piece_find(cf_manifest *manifest, uint64_t id, cf_piece *out, cf_error *err);
/* Sets piece->id. */
int cf_piece_insert(cf_manifest *manifest, cf_piece *piece, cf_error *err);
/* Records a new bundle and start. A piece that has gone stays gone. */
int cf_piece_move(cf_manifest *manifest, const cf_piece *piece, cf_error *err);
/* Visits every piece, oldest first. */
int cf_piece_scan(cf_manifest *manifest, cf_piece_fn visit, void *context, cf_error *err);

/* Sets bundle->id. */
int cf_bundle_insert(cf_manifest *manifest, cf_bundle *bundle, cf_error *err);
int cf_bundle_remove_unused(cf_manifest *manifest, cf_error *err);
/* Visits the pack files that pieces lie in, with their share of its bytes. */
typedef int (*cf_pack_fn)(void *context, uint64_t file, uint64_t live, cf_error *err);
int cf_bundle_scan_packs(cf_manifest *manifest, cf_pack_fn visit, void *context, cf_error *err);

/* A loose payload is compressed if it is shorter than its piece's `length`. */
int cf_loose_find(cf_manifest *manifest, uint64_t piece, cf_buf *out, cf_error *err);
/* Gives the weight of all that were inserted since the last release. */
int cf_loose_insert(cf_manifest *manifest, uint64_t piece, cf_bytes stored, uint64_t weight,
                    uint64_t *total, cf_error *err);
int cf_loose_scan(cf_manifest *manifest, cf_piece_fn visit, void *context, cf_error *err);
/* Deletes the payloads of pieces that now lie in a bundle, and zeroes the weight. */
int cf_loose_release(cf_manifest *manifest, cf_error *err);

/* `pieces` may be NULL. */
int cf_recipe_find(cf_manifest *manifest, uint64_t id, uint64_t *hash, cf_buf *pieces,
                   cf_error *err);
int cf_recipe_insert(cf_manifest *manifest, uint64_t hash, cf_bytes pieces, uint64_t *id,
                     cf_error *err);

typedef enum cf_hint_kind { CF_HINT_EQUAL, CF_HINT_SIMILAR, CF_HINT_RECIPE } cf_hint_kind;

int cf_hint_find(cf_manifest *manifest, cf_hint_kind kind, uint64_t hash, uint64_t *target,
                 cf_error *err);
/* Replaces an older hint. */
int cf_hint_put(cf_manifest *manifest, cf_hint_kind kind, uint64_t hash, uint64_t target,
                cf_error *err);

/* Deletes up to `limit` of the pieces and recipes that are not listed, each before what it leans
 * on. Returns 1 if more may be left, else 0 or -errno. */
int cf_content_sweep(cf_manifest *manifest, const cf_idset *pieces, const cf_idset *recipes,
                     int64_t limit, cf_error *err);
/* Deletes hints and paths that lead nowhere, up to *limit, and takes them off it. */
int cf_content_remove_orphans(cf_manifest *manifest, int64_t *limit, cf_error *err);
#endif
