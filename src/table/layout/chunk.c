/* Chunks: for each block of a fragment, where a column's page lies and what its text takes.
 *
 *     page: size (0 for a block of nulls, and then nothing more), flags, [file], offset, [skip],
 *           text size
 *
 * The file is given when it changes, and the offset as a signed step from the last page's. */
#include <errno.h>
#include <string.h>

#include "src/table/layout/stored.h"
#include "src/table/layout/tail.h"

enum { ENCODING_BITS = 0x1f, RESERVED = 0x20, HAS_FILE = 0x40, HAS_SKIP = 0x80 };

int cf_record_check(cf_error *err, int code, const char *what)
{
    if (code == -EBADMSG)
        return cf_fail(err, -EIO, "the record of %s is damaged or missing", what);
    return cf_check(err, code);
}

static void add_step(cf_buf *out, uint64_t from, uint64_t to)
{
    cf_buf_varint(out, cf_zigzag(to - from));
}

static uint64_t take_step(cf_bytes *in, uint64_t from)
{
    return from + cf_unzigzag(cf_bytes_varint(in));
}

/* What only nested values have comes first, marked by a count of no values with one byte. */
void cf_text_size_encode(const cf_text_size *text, cf_buf *out)
{
    uint64_t escapes = text->as[CF_AS_ROWS] - text->as[CF_AS_COLUMN];

    if (text->values && (escapes || text->leaf_values || text->leaf_gaps)) {
        cf_buf_add(out, (uint8_t[]){0, 1}, 2);
        cf_buf_varint(out, escapes);
        cf_buf_varint(out, text->leaf_values);
        cf_buf_varint(out, text->leaf_bytes);
        cf_buf_varint(out, text->leaf_gaps);
    }
    cf_buf_varint(out, text->values);
    cf_buf_varint(out, text->bytes);
    cf_buf_varint(out, text->as[CF_AS_COLUMN]);
    for (size_t i = CF_AS_CSV; i <= CF_AS_JSON; i++)
        add_step(out, text->as[CF_AS_COLUMN], text->as[i]);
}

void cf_text_size_decode(cf_bytes *in, cf_text_size *out)
{
    uint64_t escapes = 0;

    *out = (cf_text_size){.values = cf_bytes_varint(in)};
    out->bytes = cf_bytes_varint(in);
    if (out->values == 0 && out->bytes == 1) {
        escapes = cf_bytes_varint(in);
        out->leaf_values = cf_bytes_varint(in);
        out->leaf_bytes = cf_bytes_varint(in);
        out->leaf_gaps = cf_bytes_varint(in);
        out->values = cf_bytes_varint(in);
        out->bytes = cf_bytes_varint(in);
        in->failed |= out->values == 0;
    }
    out->as[CF_AS_COLUMN] = cf_bytes_varint(in);
    for (size_t i = CF_AS_CSV; i <= CF_AS_JSON; i++)
        out->as[i] = take_step(in, out->as[CF_AS_COLUMN]);
    out->as[CF_AS_ROWS] = out->as[CF_AS_COLUMN] + escapes;
}

void cf_chunk_builder_add(cf_chunk_builder *chunk, const cf_page_ref *page)
{
    bool moved = page->file != chunk->file;
    cf_buf *out = &chunk->bytes;

    cf_buf_varint(out, page->size);
    if (page->size == 0)
        return;
    cf_buf_byte(out, page->encoding | (moved ? HAS_FILE : 0) | (page->skip ? HAS_SKIP : 0));
    if (moved)
        cf_buf_varint(out, page->file);
    add_step(out, chunk->offset, page->offset);
    if (page->skip)
        cf_buf_varint(out, page->skip);
    cf_text_size_encode(&page->text, out);
    chunk->file = page->file;
    chunk->offset = page->offset;
}

void cf_chunk_builder_clear(cf_chunk_builder *chunk)
{
    cf_buf_clear(&chunk->bytes);
    chunk->file = chunk->offset = 0;
}

int cf_chunk_parse(cf_bytes in, cf_buf *pages, cf_error *err)
{
    uint64_t file = 0, offset = 0;

    cf_buf_clear(pages);
    while (in.left && !in.failed && !pages->failed) {
        cf_page_ref page = {.size = (uint32_t)cf_bytes_bounded(&in, UINT32_MAX)};
        if (page.size) {
            uint8_t flags = cf_bytes_byte(&in);
            page.encoding = flags & ENCODING_BITS;
            page.file = file = flags & HAS_FILE ? cf_bytes_varint(&in) : file;
            page.offset = offset = take_step(&in, offset);
            page.skip = flags & HAS_SKIP ? (uint32_t)cf_bytes_bounded(&in, CF_PAGE_ROWS) : 0;
            cf_text_size_decode(&in, &page.text);
            in.failed |= (flags & RESERVED) || page.text.values > CF_PAGE_ROWS;
        }
        cf_buf_add(pages, &page, sizeof page);
    }
    return cf_record_check(err, in.failed ? -EBADMSG : pages->failed ? -ENOMEM : 0, "a chunk");
}

static int load_tail(cf_snapshot *snapshot, uint32_t column, cf_page_ref *page, cf_error *err)
{
    const cf_tail *tail;
    int rc = cf_tail_load(snapshot, &tail, err);

    if (rc == 0)
        *page = cf_tail_page(tail, column);
    return rc;
}

static int load_stored(cf_snapshot *snapshot, uint32_t column, const cf_fragment *fragment,
                       cf_page_ref *pages, cf_error *err)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_CHUNK, column);
    size_t bytes = fragment->block_count * sizeof *pages;
    cf_buf value = {0}, parsed = {0};
    int rc = cf_item_get(&items, CF_KEY(fragment->index), &value, err);

    if (rc == 0) {
        memset(pages, 0, bytes);
    } else if (rc > 0 &&
               (rc = cf_chunk_parse(cf_bytes_of(value.data, value.len), &parsed, err)) == 0) {
        if (parsed.len == bytes)
            memcpy(pages, parsed.data, bytes);
        else
            rc = cf_record_check(err, -EBADMSG, "a chunk");
    }
    cf_buf_free(&value);
    cf_buf_free(&parsed);
    return rc;
}

int cf_chunk_load(cf_snapshot *snapshot, uint32_t column, const cf_fragment *fragment,
                  cf_page_ref *pages, cf_error *err)
{
    int rc = fragment->index == snapshot->version.fragments
                 ? load_tail(snapshot, column, pages, err)
                 : load_stored(snapshot, column, fragment, pages, err);
    const cf_field *field = rc < 0 ? cf_schema_find_id(snapshot->schema, column) : NULL;

    return cf_fail_in(err, rc, "%s: column %s", snapshot->name, field ? field->name : "?");
}

int cf_chunk_fetch(cf_snapshot *snapshot, uint32_t column, const cf_fragment *fragment,
                   cf_buf *pages, cf_error *err)
{
    cf_buf_clear(pages);
    if (cf_buf_reserve(pages, fragment->block_count * sizeof(cf_page_ref)) < 0)
        return cf_check(err, -ENOMEM);
    pages->len = fragment->block_count * sizeof(cf_page_ref);
    return cf_chunk_load(snapshot, column, fragment, (cf_page_ref *)pages->data, err);
}

int cf_chunk_store(cf_snapshot *draft, uint32_t column, const cf_fragment *fragment,
                   const cf_page_ref *pages, cf_error *err)
{
    cf_items items = cf_snapshot_items(draft, CF_ITEM_CHUNK, column);
    cf_key key = CF_KEY(fragment->index);
    cf_chunk_builder chunk = {0};
    int rc;

    for (uint32_t i = 0; i < fragment->block_count; i++)
        cf_chunk_builder_add(&chunk, &pages[i]);
    if (chunk.bytes.failed)
        rc = cf_check(err, -ENOMEM);
    else if (chunk.file == 0)
        rc = cf_item_end(&items, key, err);
    else
        rc = cf_item_put(&items, key, chunk.bytes.data, chunk.bytes.len, err);
    cf_buf_free(&chunk.bytes);
    return rc;
}
