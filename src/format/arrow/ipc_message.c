#include "src/format/arrow/ipc_message.h"

#include <errno.h>
#include <string.h>

#include "src/format/arrow/ipc_format.h"
#include "src/format/arrow/ipc_write.h"

#define METADATA_BYTES (256U << 20)
/* Offsets and sizes below this add up without overflow. */
#define OFFSET_MAX (1LL << 60)
#define TRAILER_BYTES (4 + CF_IPC_MAGIC_BYTES)
/* What may lie between a file's last message and its footer: an end marker and padding. */
#define GAP_BYTES 128

static int read_metadata(cf_spool *input, uint64_t offset, int64_t size, cf_buf *to, cf_flat *flat,
                         cf_error *err)
{
    uint8_t last;

    if (size <= 0 || size > METADATA_BYTES)
        return cf_arrow_damaged(err, "metadata has an impossible size");
    /* A size is believed only once its bytes are seen to exist. */
    int rc = cf_arrow_read(input, offset + (uint64_t)size - 1, &last, 1, err);
    if (rc < 0 || (rc = cf_check(err, cf_buf_reserve(to, (size_t)size))) < 0)
        return rc;
    *flat = (cf_flat){to->data, (size_t)size, false};
    return cf_arrow_read(input, offset, to->data, (size_t)size, err);
}

/* Moves *at past the message there, which may be an end marker. */
static int read_message(cf_arrow_messages *messages, uint64_t *at, cf_arrow_message *out,
                        cf_error *err)
{
    int32_t size = CF_IPC_CONTINUATION;
    int rc = 0;

    *out = (cf_arrow_message){0};
    /* Before Arrow 0.15, the size came without a marker. */
    for (int word = 0; rc == 0 && word < 2 && size == CF_IPC_CONTINUATION; word++, *at += 4)
        rc = cf_arrow_read(messages->input, *at, &size, 4, err);
    if (rc < 0 || size == 0 ||
        (rc = read_metadata(messages->input, *at, size, &messages->metadata, &out->flat, err)) < 0)
        return rc;
    size_t root = cf_flat_root(&out->flat);
    int64_t version = cf_flat_int(&out->flat, root, CF_IPC_MESSAGE_VERSION, 2, 0);
    int64_t body = cf_flat_int(&out->flat, root, CF_IPC_MESSAGE_BODY, 8, 0);
    out->kind = (int)cf_flat_int(&out->flat, root, CF_IPC_MESSAGE_KIND, 1, 0);
    out->header = cf_flat_table(&out->flat, root, CF_IPC_MESSAGE_HEADER);
    if (out->flat.failed || !out->header || body < 0 || body > OFFSET_MAX)
        return cf_arrow_damaged(err, "a message has unreadable metadata");
    if (version != CF_IPC_V4 && version != CF_IPC_V5)
        return cf_fail(err, -EINVAL, "Arrow metadata version %d is not supported, only 4 and 5",
                       (int)version + 1);
    if (out->kind < CF_IPC_SCHEMA || out->kind > CF_IPC_BATCH)
        return cf_fail(err, -EINVAL, "the Arrow data holds a tensor or the like, not a table");
    out->body = (cf_arrow_buffer){NULL, messages->input, *at + (uint64_t)size, (uint64_t)body};
    *at = out->body.offset + out->body.size;
    return 0;
}

static int refuse_more(cf_error *err)
{
    return cf_fail(err, -EINVAL,
                   "more follows the Arrow table; if files were joined, append them one by one");
}

static int next_in_stream(cf_arrow_messages *messages, cf_arrow_message *out, cf_error *err)
{
    uint8_t byte;
    size_t got;
    int rc = cf_spool_read(messages->input, messages->at, &byte, 1, &got, err);

    *out = (cf_arrow_message){0};
    messages->unmarked = got == 0;
    if (rc < 0 || got == 0)
        return rc;
    if ((rc = read_message(messages, &messages->at, out, err)) < 0 || out->kind)
        return rc;
    rc = cf_spool_read(messages->input, messages->at, &byte, 1, &got, err);
    return rc == 0 && got ? refuse_more(err) : rc;
}

/* A file's blocks are counted through its dictionaries, then its record batches. */
static const uint8_t *block_at(const cf_arrow_messages *messages, uint64_t index)
{
    if (index < messages->dictionaries.count)
        return messages->dictionaries.at + index * CF_ARROW_BLOCK_BYTES;
    index -= messages->dictionaries.count;
    return index < messages->batches.count ? messages->batches.at + index * CF_ARROW_BLOCK_BYTES
                                           : NULL;
}

/* Joined files end in the last one's footer, whose blocks would then point into the first. */
static int check_blocks(const cf_arrow_messages *messages, uint64_t footer_at, size_t footer_size,
                        cf_error *err)
{
    uint64_t end = block_at(messages, 0) ? 0 : footer_size + GAP_BYTES;

    for (uint64_t i = 0; block_at(messages, i); i++) {
        const uint8_t *block = block_at(messages, i);
        uint64_t offset = (uint64_t)cf_flat_load(block, 8);
        uint64_t metadata = (uint64_t)cf_flat_load(block + 8, 4);
        uint64_t body = (uint64_t)cf_flat_load(block + 16, 8);
        if (offset > footer_at || metadata > footer_at || body > footer_at)
            return cf_arrow_damaged(err, "the footer points outside the file");
        end = CF_MAX(end, offset + metadata + body);
    }
    return footer_at > end + GAP_BYTES ? refuse_more(err) : 0;
}

static int begin_file(cf_arrow_messages *messages, cf_arrow_message *schema, cf_error *err)
{
    uint8_t trailer[TRAILER_BYTES] = {0};
    cf_flat *flat = &schema->flat;
    size_t got;
    /* Asking for a byte that never comes waits for the end. */
    int rc = cf_spool_read(messages->input, OFFSET_MAX, trailer, 1, &got, err);
    uint64_t size = cf_spool_size(messages->input);

    if (rc == 0 && size >= 8 + TRAILER_BYTES)
        rc = cf_arrow_read(messages->input, size - TRAILER_BYTES, trailer, TRAILER_BYTES, err);
    if (rc < 0)
        return rc;
    if (memcmp(trailer + 4, CF_IPC_MAGIC, CF_IPC_MAGIC_BYTES) != 0)
        return cf_fail(err, -EINVAL,
                       "the Arrow file is truncated, as it has no footer; copy or export it again");
    int64_t footer_size = cf_flat_load(trailer, 4);
    if ((uint64_t)footer_size > size - TRAILER_BYTES)
        return cf_arrow_damaged(err, "the footer is larger than the file");
    uint64_t footer_at = size - TRAILER_BYTES - (uint64_t)footer_size;
    if ((rc = read_metadata(messages->input, footer_at, footer_size, &messages->footer, flat,
                            err)) < 0)
        return rc;
    size_t root = cf_flat_root(flat);
    schema->kind = CF_IPC_SCHEMA;
    schema->header = cf_flat_table(flat, root, CF_IPC_FOOTER_SCHEMA);
    messages->dictionaries =
        cf_flat_list(flat, root, CF_IPC_FOOTER_DICTIONARIES, CF_ARROW_BLOCK_BYTES);
    messages->batches = cf_flat_list(flat, root, CF_IPC_FOOTER_BATCHES, CF_ARROW_BLOCK_BYTES);
    if (flat->failed || !schema->header)
        return cf_arrow_damaged(err, "the footer is unreadable");
    return check_blocks(messages, footer_at, flat->len, err);
}

int cf_arrow_messages_begin(cf_arrow_messages *messages, cf_arrow_message *schema, cf_error *err)
{
    uint8_t head[CF_IPC_MAGIC_BYTES];
    int rc = cf_arrow_read(messages->input, 0, head, sizeof head, err);

    *schema = (cf_arrow_message){0};
    if (rc < 0)
        return rc;
    if (memcmp(head, "FEA1", 4) == 0)
        return cf_fail(err, -EINVAL, "Feather version 1 is not supported; save it as version 2");
    messages->is_file = memcmp(head, CF_IPC_MAGIC, sizeof head) == 0;
    if (messages->is_file)
        return begin_file(messages, schema, err);
    rc = read_message(messages, &messages->at, schema, err);
    if (rc == 0 && schema->kind != CF_IPC_SCHEMA)
        return cf_arrow_damaged(err, "the stream does not start with a schema");
    if (rc == -EINVAL && cf_flat_load(head, 4) != CF_IPC_CONTINUATION)
        return cf_fail(err, rc, "this is neither an Arrow file nor an Arrow stream");
    return rc;
}

int cf_arrow_messages_next(cf_arrow_messages *messages, cf_arrow_message *out, cf_error *err)
{
    if (!messages->is_file) {
        int rc = next_in_stream(messages, out, err);
        return rc == 0 && out->kind == CF_IPC_SCHEMA ? refuse_more(err) : rc;
    }
    const uint8_t *block = block_at(messages, messages->at);
    *out = (cf_arrow_message){0};
    if (!block)
        return 0;
    int kind = messages->at++ < messages->dictionaries.count ? CF_IPC_DICTIONARY : CF_IPC_BATCH;
    uint64_t offset = (uint64_t)cf_flat_load(block, 8);
    int rc = read_message(messages, &offset, out, err);
    if (rc == 0 && out->kind != kind)
        return cf_arrow_damaged(err, "the footer points at the wrong kind of message");
    return rc;
}

void cf_arrow_messages_free(cf_arrow_messages *messages)
{
    cf_buf_free(&messages->footer);
    cf_buf_free(&messages->metadata);
}
