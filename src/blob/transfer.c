/* A record is a tag, then a piece or a sized recipe. A piece is its members as varints, then its
 * sized payload if that is loose. docs/format-blobs.md has the bytes. */
#include "src/blob/transfer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "src/blob/piece.h"
#include "src/blob/recipe.h"

enum { PIECE = 1, RECIPE };

#define MEMBERS(p)                                                                                 \
    {                                                                                              \
        &(p)->id, &(p)->size, &(p)->hash, &(p)->base, &(p)->depth, &(p)->planes, &(p)->length,     \
            &(p)->start, &(p)->bundle.file, &(p)->bundle.offset, &(p)->bundle.stored,              \
            &(p)->bundle.size                                                                      \
    }

/* A piece that was loose may have been packed since its record was read. */
static int put_piece(cf_pieces *pieces, cf_piece *piece, cf_buf *out, cf_error *err)
{
    const uint64_t *members[] = MEMBERS(piece);
    int rc = piece->bundle.file
                 ? 1
                 : cf_loose_find(cf_store_manifest(pieces->store), piece->id, &pieces->stored, err);

    if (rc == 0) {
        cf_packed_reader_free(&pieces->records);
        if ((rc = cf_piece_get(pieces, piece->id, 0, piece, err)) == 0 && !piece->bundle.file)
            rc = cf_payload_damaged(piece, err);
    }
    if (rc < 0)
        return rc;
    for (size_t i = 0; i < CF_COUNT(members); i++)
        cf_buf_varint(out, *members[i]);
    if (!piece->bundle.file)
        cf_buf_sized(out, pieces->stored.data, pieces->stored.len);
    return 0;
}

static int unsound(cf_error *err)
{
    return cf_fail(err, -EIO, "the records of a file's content are damaged");
}

static int take_piece(cf_bytes *in, cf_piece *piece, cf_bytes *loose, cf_error *err)
{
    uint64_t *members[] = MEMBERS(piece);

    for (size_t i = 0; i < CF_COUNT(members); i++)
        *members[i] = cf_bytes_varint(in);
    *loose = piece->bundle.file ? cf_bytes_of("", 0) : cf_bytes_sized(in);
    return in->failed || !cf_piece_is_sound(piece) || loose->left > CF_CDC_MAX ? unsound(err) : 0;
}

typedef struct export
{
    cf_pieces pieces;
    cf_idset *seen, *files;
    cf_buf *records;
}
export;

static int export_chain(export *e, uint64_t id, cf_error *err)
{
    cf_piece piece;
    int rc;

    while ((rc = cf_check(err, cf_idset_add(e->seen, CF_CONTENT_OF_PIECE(id)))) == 1 &&
           (rc = cf_piece_get(&e->pieces, id, 0, &piece, err)) == 0) {
        if (e->records && cf_buf_byte(e->records, PIECE) == 0 &&
            (rc = put_piece(&e->pieces, &piece, e->records, err)) < 0)
            break;
        if (cf_idset_add(e->files, piece.bundle.file) < 0)
            return cf_check(err, -ENOMEM);
        id = piece.base;
    }
    return rc;
}

static int export_recipe(void *context, uint64_t id, cf_bytes stored, cf_error *err)
{
    export *e = context;
    int rc = cf_idset_add(e->seen, CF_CONTENT_OF_RECIPE(id));

    if (rc == 1 && e->records && cf_buf_byte(e->records, RECIPE) == 0)
        cf_buf_sized(e->records, stored.at, stored.left);
    return cf_check(err, rc);
}

int cf_content_export(cf_store *store, uint64_t content, cf_idset *seen, cf_buf *records,
                      cf_idset *files, cf_error *err)
{
    export e = {cf_pieces_of(store, CF_EPOCH_OF_READERS), seen, files, records};
    cf_buf parts = {0};
    int rc = 0;

    if (!CF_CONTENT_IS_RECIPE(content))
        rc = export_chain(&e, CF_CONTENT_ROW(content), err);
    else if (!cf_idset_has(seen, content))
        rc = cf_recipe_walk(cf_store_manifest(store), CF_CONTENT_ROW(content), export_recipe, &e,
                            &parts, err);
    for (size_t i = 0; rc == 0 && i < parts.len / sizeof(cf_part); i++)
        rc = export_chain(&e, ((const cf_part *)parts.data)[i].piece, err);
    cf_buf_free(&parts);
    cf_pieces_free(&e.pieces);
    return rc == 0 && records && records->failed ? cf_check(err, -ENOMEM) : rc;
}

static int import_piece(cf_pieces *pieces, cf_bytes *in, bool relocate, cf_packed_batch *batch,
                        cf_error *err)
{
    cf_piece piece, known = {0};
    cf_bytes loose;
    int rc = take_piece(in, &piece, &loose, err);

    if (rc < 0 || (rc = cf_piece_find(&pieces->records, piece.id, &known, err)) < 0)
        return rc;
    if (rc == 1 &&
        (known.size != piece.size || known.hash != piece.hash || known.base != piece.base))
        return cf_fail(err, -EIO, "piece %" PRIu64 " holds other bytes in this store", piece.id);
    if (rc == 1 && (!relocate || !known.bundle.file))
        return 0;
    rc = piece.bundle.file ? 0 : cf_loose_hold(pieces->store, &piece, loose, err);
    return rc < 0 ? rc : cf_piece_add(batch, &piece, err);
}

/* Without a hint, equal bytes that are written to this store later would be stored again. */
static int import_hints(cf_manifest *manifest, cf_bytes in, cf_packed_batch *batch, cf_error *err)
{
    int rc = 0;

    while (rc == 0 && in.left > 0) {
        cf_piece piece;
        if (cf_bytes_byte(&in) == RECIPE)
            cf_bytes_sized(&in);
        else if ((rc = take_piece(&in, &piece, &(cf_bytes){0}, err)) == 0)
            rc = cf_hint_add(batch, cf_hint_key(CF_HINT_EQUAL, piece.hash), piece.id, err);
    }
    return rc < 0 ? rc : cf_packed_write(cf_content_table(manifest, CF_PACKED_HINT), batch, err);
}

int cf_content_import(cf_store *store, cf_bytes records, bool relocate, cf_error *err)
{
    cf_pieces pieces = cf_pieces_of(store, CF_EPOCH_OF_READERS);
    cf_packed_batch batch = {0};
    int rc = 0;

    for (cf_bytes in = records; rc == 0 && in.left > 0;) {
        uint8_t tag = cf_bytes_byte(&in);
        cf_bytes recipe = tag == RECIPE ? cf_bytes_sized(&in) : (cf_bytes){0};
        if (tag == PIECE)
            rc = import_piece(&pieces, &in, relocate, &batch, err);
        else
            rc = recipe.left && !in.failed ? cf_recipe_insert(cf_store_manifest(store), recipe, err)
                                           : unsound(err);
    }
    if (rc == 0 && (rc = cf_packed_write(pieces.records.table, &batch, err)) == 0)
        rc = import_hints(cf_store_manifest(store), records, &batch, err);
    cf_packed_batch_free(&batch);
    cf_pieces_free(&pieces);
    return rc;
}

/* A part is its size, and a byte that is 0 for a hole. A piece follows, then its bases in turn. */
int cf_content_describe(cf_pieces *pieces, uint64_t content, uint64_t size, cf_buf *out,
                        cf_error *err)
{
    cf_recipe recipe;
    int rc = cf_recipe_open(pieces->store, content, size, &recipe, err);

    for (size_t i = 0; rc == 0 && i < recipe.count; i++) {
        cf_part part = cf_recipe_part(&recipe, i);
        cf_piece piece;
        cf_buf_varint(out, part.end - cf_recipe_start(&recipe, i));
        cf_buf_byte(out, part.piece != 0);
        if (!part.piece || (rc = cf_piece_get(pieces, part.piece, 0, &piece, err)) < 0)
            continue;
        while ((rc = put_piece(pieces, &piece, out, err)) == 0 && piece.base &&
               (rc = cf_piece_get_base(pieces, &piece, &piece, err)) == 0)
            continue;
    }
    cf_recipe_close(&recipe);
    return rc;
}

/* Replaces `out` with the bytes of the next piece, which is less than `depth` deep. */
static int read_chain(cf_pieces *pieces, cf_bytes *in, uint64_t depth, cf_buf *out, cf_error *err)
{
    cf_bytes loose, payload;
    cf_buf base = {0};
    cf_piece piece;
    int rc = take_piece(in, &piece, &loose, err);

    if (rc == 0 && piece.base)
        rc = piece.depth < depth ? read_chain(pieces, in, piece.depth, &base, err) : unsound(err);
    if (rc == 0)
        rc = piece.bundle.file ? cf_payload_read(pieces, &piece, &payload, err)
                               : cf_payload_expand(pieces, &piece, loose, &payload, err);
    cf_buf_clear(out);
    if (rc == 0 && (rc = cf_check(err, cf_buf_reserve(out, piece.size))) == 0)
        rc = cf_piece_decode(&piece, cf_bytes_of(base.data, base.len), payload, out->data, err);
    out->len = rc == 0 ? piece.size : 0;
    cf_buf_free(&base);
    return rc;
}

int cf_content_read_described(cf_pieces *pieces, cf_bytes *in, uint8_t *out, uint64_t size,
                              cf_error *err)
{
    cf_buf bytes = {0};
    int rc = 0;

    for (uint64_t at = 0, len; rc == 0 && at < size; at += len) {
        len = cf_bytes_bounded(in, size - at);
        bool is_piece = cf_bytes_byte(in);
        if (!in->failed && is_piece)
            rc = read_chain(pieces, in, CF_DEPTH_MAX + 1, &bytes, err);
        if (rc == 0 && (in->failed || len == 0 || (is_piece && bytes.len != len)))
            rc = unsound(err);
        else if (rc == 0 && is_piece)
            memcpy(out + at, bytes.data, len);
        else if (rc == 0)
            memset(out + at, 0, len);
    }
    cf_buf_free(&bytes);
    return rc;
}
