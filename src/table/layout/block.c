/* Reading and measuring one block of one column, with working memory kept for each thread. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "codec/page/strips.h"
#include "codec/text/cast.h"
#include "src/table/layout/stored.h"

/* A thread gives back buffers that one huge value made larger than this. */
#define SCRATCH_BYTES (4U << 20)
/* About what one more read costs, in bytes that could have been read with the last. */
#define READ_COST (32U << 10)
#define READ_MAX (512U << 10)
#define USUAL_HEAD (12U << 10)

typedef struct scratch {
    cf_page_coder *coder;
    cf_buf bytes, strip;
    cf_vector whole, part;
    uint32_t rows[CF_PAGE_ROWS];
} scratch;

static pthread_key_t scratch_key;
static bool have_key;

static void scratch_free(void *memory)
{
    scratch *own = memory;

    cf_page_coder_free(own->coder);
    cf_buf_free(&own->bytes);
    cf_buf_free(&own->strip);
    cf_vector_free(&own->whole);
    cf_vector_free(&own->part);
    free(own);
}

static void make_key(void)
{
    have_key = pthread_key_create(&scratch_key, scratch_free) == 0;
}

static scratch *thread_scratch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_key);
    scratch *own = have_key ? pthread_getspecific(scratch_key) : NULL;
    if (own || !have_key || !(own = calloc(1, sizeof *own)))
        return own;
    if ((own->coder = cf_page_coder_new()) && pthread_setspecific(scratch_key, own) == 0)
        return own;
    scratch_free(own);
    return NULL;
}

static void trim(scratch *own)
{
    if (own->bytes.cap > SCRATCH_BYTES)
        cf_buf_free(&own->bytes);
    if (own->strip.cap > SCRATCH_BYTES)
        cf_buf_free(&own->strip);
    if (own->whole.values_cap > SCRATCH_BYTES)
        cf_vector_free(&own->whole);
    if (own->part.values_cap > SCRATCH_BYTES)
        cf_vector_free(&own->part);
}

cf_page_coder *cf_thread_coder(void)
{
    scratch *own = thread_scratch();

    return own ? own->coder : NULL;
}

static int decode(scratch *own, const cf_page_ref *page, uint32_t rows, cf_vector *out)
{
    cf_page_info info;

    cf_page_bind(own->bytes.data, own->bytes.len, page->file);
    int rc = cf_page_inspect(own->bytes.data, own->bytes.len, &info);
    if (rc < 0 || page->skip + rows > info.rows)
        return -EBADMSG;
    bool same_type = cf_type_equal(info.type, out->type), same_rows = info.rows == rows;
    cf_vector *whole = same_type && same_rows ? out : &own->whole;
    cf_vector_reset(whole, info.type);
    if ((rc = cf_vector_reserve(whole, info.rows, info.bytes)) == 0)
        rc = cf_page_decode(own->coder, own->bytes.data, own->bytes.len, whole);
    if (rc < 0 || whole == out)
        return rc;
    cf_vector *part = same_rows ? whole : same_type ? out : &own->part;
    if (!same_rows) {
        cf_vector_reset(part, info.type);
        rc = cf_vector_append(part, whole, page->skip, rows);
    }
    return rc < 0 || part == out ? rc : cf_cast(part, out->type, out, NULL);
}

/* Words for what a decoder returned. */
static int judge(const cf_page_ref *page, int rc, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];

    if (rc == 0 || rc == -ENOMEM)
        return cf_check(err, rc);
    return cf_fail(err, -EIO, "the page at byte %" PRIu64 " of data file %s is damaged",
                   page->offset, cf_datafile_name(page->file, name));
}

int cf_page_read(cf_store *store, const cf_page_ref *page, uint32_t rows, cf_type type,
                 cf_vector *out, cf_error *err)
{
    cf_vector_reset(out, type);
    if (page->held)
        return cf_check(err, cf_cast(page->held, type, out, NULL));
    if (page->size == 0)
        return cf_check(err, cf_vector_push_nulls(out, rows));
    scratch *own = thread_scratch();
    if (!own)
        return cf_check(err, -ENOMEM);
    int rc = cf_datafile_read(store, page->file, page->offset, page->size, &own->bytes, err);
    if (rc == 0)
        rc = judge(page, decode(own, page, rows, out), err);
    trim(own);
    return rc;
}

int cf_page_read_coded(cf_store *store, const cf_page_ref *page, uint32_t rows, cf_type type,
                       cf_vector *out, uint16_t *codes, cf_error *err)
{
    bool coded =
        page->size && cf_type_width(type) == 0 && cf_page_encoding_is_dictionary(page->encoding);
    scratch *own = coded ? thread_scratch() : NULL;
    int rc =
        own ? cf_datafile_read(store, page->file, page->offset, page->size, &own->bytes, err) : 0;

    cf_vector_reset(out, type);
    if (own && rc == 0) {
        cf_page_bind(own->bytes.data, own->bytes.len, page->file);
        rc = cf_page_decode_coded(own->coder, own->bytes.data, own->bytes.len, rows, out, codes);
        rc = rc < 0 ? judge(page, rc, err) : rc;
    }
    return rc ? rc : cf_page_read(store, page, rows, type, out, err);
}

/* Reads the head of a nested page, and what follows it in one small read. */
static int open_strips(scratch *own, cf_store *store, const cf_page_ref *page, cf_strips *out,
                       cf_error *err)
{
    size_t len = page->size <= READ_COST ? page->size : USUAL_HEAD;
    int rc = cf_datafile_read(store, page->file, page->offset, len, &own->bytes, err);
    size_t head = rc == 0 ? cf_strips_head_size(own->bytes.data, len) : 0;

    if (head > len && head <= page->size)
        rc = cf_datafile_read(store, page->file, page->offset, head, &own->bytes, err);
    if (rc < 0)
        return rc;
    cf_page_bind(own->bytes.data, own->bytes.len, page->file);
    return judge(page, cf_strips_open(own->bytes.data, own->bytes.len, page->size, out), err);
}

/* How much to read from a wanted strip on: through the other wanted ones that lie near. */
static size_t worth_reading(cf_strips strips, const uint32_t *wanted, const uint32_t *end,
                            uint32_t skip)
{
    size_t start = strips.offset, reach = start + strips.len;

    while (wanted < end && reach - start < READ_MAX && cf_strips_next(&strips) &&
           strips.offset - reach < READ_COST)
        for (; wanted < end && *wanted + skip < strips.first + strips.rows; wanted++)
            reach = strips.offset + strips.len;
    return reach - start;
}

static int read_strips(scratch *own, cf_store *store, const cf_page_ref *page,
                       const uint32_t *wanted, uint32_t count, cf_vector *out, cf_error *err)
{
    const uint32_t *end = wanted + count;
    const cf_buf *held = &own->bytes;
    size_t held_from = 0;
    cf_strips strips;
    int rc = open_strips(own, store, page, &strips, err);

    if (rc < 0)
        return rc;
    cf_vector *stored = cf_type_equal(strips.info.type, out->type) ? out : &own->whole;
    cf_vector_reset(&own->whole, strips.info.type);
    while (rc == 0 && wanted < end && cf_strips_next(&strips)) {
        for (count = 0; wanted < end && *wanted + page->skip < strips.first + strips.rows; wanted++)
            own->rows[count++] = *wanted + page->skip - strips.first;
        if (count && strips.offset + strips.len > held_from + held->len) {
            held = &own->strip;
            held_from = strips.offset;
            rc = cf_datafile_read(store, page->file, page->offset + held_from,
                                  worth_reading(strips, wanted, end, page->skip), &own->strip, err);
        }
        if (count && rc == 0) {
            const uint8_t *bytes = held->data + (strips.offset - held_from);
            rc = judge(page, cf_strip_decode(own->coder, &strips, bytes, own->rows, count, stored),
                       err);
        }
    }
    if (rc == 0 && wanted < end)
        rc = judge(page, -EBADMSG, err);
    return rc < 0 || stored == out ? rc : judge(page, cf_cast(stored, out->type, out, NULL), err);
}

int cf_page_read_rows(cf_store *store, const cf_page_ref *page, uint32_t rows, cf_type type,
                      const uint32_t *wanted, uint32_t count, cf_vector *out, cf_error *err)
{
    scratch *own = thread_scratch();
    cf_vector all = {0};
    int rc = cf_check(err, own ? 0 : -ENOMEM);

    cf_vector_reset(out, type);
    if (own && type.nested && page->size && count) {
        rc = read_strips(own, store, page, wanted, count, out, err);
        trim(own);
        return rc;
    }
    if (rc == 0 && (rc = cf_page_read(store, page, rows, type, &all, err)) == 0)
        rc = cf_check(err, cf_vector_gather(out, &all, wanted, count));
    cf_vector_free(&all);
    return rc;
}

int cf_block_read(cf_snapshot *snapshot, const cf_field *field, const cf_block *block,
                  const cf_page_ref *page, cf_vector *out, cf_error *err)
{
    int rc = cf_page_read(snapshot->store, page, block->rows, field->type, out, err);

    return cf_fail_in(err, rc, "%s: column %s", snapshot->name, field->name);
}

static void destroy_values(void *values)
{
    cf_vector_free(values);
    free(values);
}

int cf_block_share(cf_snapshot *snapshot, const cf_field *field, const cf_block *block,
                   const cf_page_ref *page, cf_cached **out, cf_error *err)
{
    cf_type type = field->type;
    const uint64_t key[] = {
        CF_CACHE_BLOCK, page->file, page->offset,   page->size, page->skip,
        block->rows,    type.kind,  type.precision, type.scale, (uintptr_t)type.nested};
    cf_cache *cache = cf_store_cache(snapshot->store);

    if ((*out = cf_cache_get(cache, key, sizeof key)))
        return 0;
    cf_vector *values = calloc(1, sizeof *values);
    if (!values)
        return cf_check(err, -ENOMEM);
    int rc = cf_block_read(snapshot, field, block, page, values, err);
    if (rc < 0) {
        destroy_values(values);
        return rc;
    }
    *out = cf_cache_put(cache, key, sizeof key, values,
                        values->validity_cap + values->values_cap + values->offsets_cap,
                        destroy_values);
    return *out ? 0 : cf_check(err, -ENOMEM);
}

int cf_block_measure(const cf_fragment *fragment, uint32_t block, const cf_vector *values,
                     cf_text_size *out)
{
    if (fragment->blocks[block].live == values->count) {
        cf_text_measure(values, out);
        return 0;
    }
    scratch *own = thread_scratch();
    if (!own)
        return -ENOMEM;
    cf_vector_reset(&own->part, values->type);
    int rc = cf_vector_gather(&own->part, values, own->rows,
                              cf_fragment_live_rows(fragment, block, own->rows));
    if (rc == 0)
        cf_text_measure(&own->part, out);
    trim(own);
    return rc;
}

int cf_block_remeasure(cf_snapshot *snapshot, const cf_field *field, const cf_fragment *fragment,
                       uint32_t block, bool share, cf_page_ref *page, cf_error *err)
{
    const cf_block *own = &fragment->blocks[block];
    cf_cached *shared = NULL;
    cf_vector values = {0};

    page->text = (cf_text_size){0};
    if (page->size == 0 || own->live == 0)
        return 0;
    int rc = share ? cf_block_share(snapshot, field, own, page, &shared, err)
                   : cf_block_read(snapshot, field, own, page, &values, err);
    if (rc == 0)
        rc = cf_check(err,
                      cf_block_measure(fragment, block, shared ? cf_cached_object(shared) : &values,
                                       &page->text));
    cf_cached_release(shared);
    cf_vector_free(&values);
    return rc;
}
