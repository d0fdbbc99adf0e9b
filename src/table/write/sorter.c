/* Whenever memory fills, the records are sorted and written as a run: a chunk for each span of
 * addresses that has any. Draining takes the lowest span's chunk from every run. */
#include "src/table/write/sorter.h"

#include <errno.h>
#include <stdlib.h>

#include "src/base/batch.h"

#define NO_SPAN UINT64_MAX

typedef struct slot {
    uint64_t address;
    size_t at, len; /* in `bytes` */
} slot;

/* A chunk is followed by its records, each a varint address and sized bytes. */
typedef struct chunk {
    uint64_t span, len;
} chunk;

typedef struct run {
    uint64_t at, end; /* in the spool; `at` is past the header of `next` */
    chunk next;
} run;

static size_t slot_count(const cf_sorter *sorter)
{
    return sorter->slots.len / sizeof(slot);
}

static uint64_t span_of(const cf_sorter *sorter, uint64_t address)
{
    return sorter->span_bits ? address >> sorter->span_bits : address / CF_PAGE_ROWS;
}

static bool is_full(const cf_sorter *sorter)
{
    size_t budget = sorter->budget ? sorter->budget : CF_BATCH_BYTES;

    return sorter->bytes.len + sorter->slots.len >= budget;
}

static int compare_slots(const void *a, const void *b)
{
    const slot *x = a, *y = b;

    return (x->address > y->address) - (x->address < y->address);
}

static const slot *sort(cf_sorter *sorter)
{
    qsort(sorter->slots.data, slot_count(sorter), sizeof(slot), compare_slots);
    return (const slot *)sorter->slots.data;
}

static void forget(cf_sorter *sorter)
{
    cf_buf_clear(&sorter->bytes);
    cf_buf_clear(&sorter->slots);
}

static int write_chunk(cf_spool *spool, uint64_t span, const cf_buf *body, cf_error *err)
{
    chunk header = {span, body->len};

    if (body->failed)
        return cf_check(err, -ENOMEM);
    int rc = cf_spool_write(spool, cf_spool_size(spool), &header, sizeof header, err);
    return rc < 0 ? rc : cf_spool_write(spool, cf_spool_size(spool), body->data, body->len, err);
}

static int read_exactly(cf_spool *spool, run *from, void *out, size_t len, cf_error *err)
{
    size_t got = 0;

    int rc = cf_spool_peek(spool, from->at, out, len, &got, err);
    from->at += len;
    return rc == 0 && got < len ? cf_fail(err, -EIO, "a temporary file was cut short") : rc;
}

static int read_header(cf_spool *spool, run *from, cf_error *err)
{
    from->next.span = NO_SPAN;
    return from->at < from->end ? read_exactly(spool, from, &from->next, sizeof(chunk), err) : 0;
}

static int spill(cf_sorter *sorter, cf_error *err)
{
    int directory = cf_store_folder(sorter->store, CF_FOLDER_TMP);
    int rc = sorter->spool ? 0 : cf_spool_new(directory, &sorter->spool, err);

    if (rc < 0)
        return rc;
    run written = {.at = cf_spool_size(sorter->spool)};
    const slot *slots = sort(sorter);
    size_t count = slot_count(sorter);
    cf_buf body = {0};
    for (size_t i = 0; rc == 0 && i < count;) {
        uint64_t span = span_of(sorter, slots[i].address);
        cf_buf_clear(&body);
        for (; i < count && span_of(sorter, slots[i].address) == span; i++) {
            cf_buf_varint(&body, slots[i].address);
            cf_buf_sized(&body, sorter->bytes.data + slots[i].at, slots[i].len);
        }
        rc = write_chunk(sorter->spool, span, &body, err);
    }
    cf_buf_free(&body);
    forget(sorter);
    written.end = cf_spool_size(sorter->spool);
    if (rc == 0)
        rc = read_header(sorter->spool, &written, err);
    return rc < 0 ? rc : cf_check(err, cf_buf_add(&sorter->runs, &written, sizeof written));
}

int cf_sorter_add(cf_sorter *sorter, uint64_t address, cf_bytes record, cf_error *err)
{
    slot added = {address, sorter->bytes.len, record.left};

    /* The spare byte gives an empty record somewhere to point. */
    if (cf_buf_reserve(&sorter->bytes, record.left + 1) < 0 ||
        cf_buf_add(&sorter->bytes, record.at, record.left) < 0 ||
        cf_buf_add(&sorter->slots, &added, sizeof added) < 0)
        return cf_check(err, -ENOMEM);
    return is_full(sorter) ? spill(sorter, err) : 0;
}

static int load_chunk(cf_sorter *sorter, run *from, cf_error *err)
{
    cf_buf *bytes = &sorter->bytes;

    if (cf_buf_reserve(bytes, from->next.len) < 0)
        return cf_check(err, -ENOMEM);
    cf_bytes body = cf_bytes_of(bytes->data + bytes->len, from->next.len);
    int rc = read_exactly(sorter->spool, from, bytes->data + bytes->len, body.left, err);
    bytes->len += body.left;
    while (rc == 0 && body.left > 0) {
        uint64_t address = cf_bytes_varint(&body);
        cf_bytes record = cf_bytes_sized(&body);
        if (body.failed)
            return cf_fail(err, -EIO, "a temporary file is damaged");
        slot loaded = {address, (size_t)(record.at - bytes->data), record.left};
        rc = cf_check(err, cf_buf_add(&sorter->slots, &loaded, sizeof loaded));
    }
    return rc < 0 ? rc : read_header(sorter->spool, from, err);
}

/* Loads whole spans, lowest first, until memory is full or none is left. */
static int load_group(cf_sorter *sorter, cf_error *err)
{
    run *runs = (run *)sorter->runs.data;
    size_t count = sorter->runs.len / sizeof(run);
    int rc = 0;

    while (rc == 0 && !is_full(sorter)) {
        uint64_t lowest = NO_SPAN;
        for (size_t i = 0; i < count; i++)
            lowest = CF_MIN(lowest, runs[i].next.span);
        if (lowest == NO_SPAN)
            break;
        for (size_t i = 0; rc == 0 && i < count; i++)
            if (runs[i].next.span == lowest)
                rc = load_chunk(sorter, &runs[i], err);
    }
    return rc;
}

static int visit_group(cf_sorter *sorter, cf_sorted_fn visit, void *context, cf_error *err)
{
    size_t count = slot_count(sorter);
    const slot *slots = sort(sorter);
    uint64_t *addresses = malloc(count * sizeof *addresses);
    cf_bytes *records = malloc(count * sizeof *records);
    int rc = addresses && records ? 0 : cf_check(err, -ENOMEM);

    for (size_t i = 0; rc == 0 && i < count; i++) {
        addresses[i] = slots[i].address;
        records[i] = cf_bytes_of(sorter->bytes.data + slots[i].at, slots[i].len);
    }
    if (rc == 0)
        rc = visit(context, &(cf_sorted){(uint32_t)count, addresses, records}, err);
    free(addresses);
    free(records);
    forget(sorter);
    return rc;
}

int cf_sorter_drain(cf_sorter *sorter, cf_sorted_fn visit, void *context, cf_error *err)
{
    int rc = sorter->spool && slot_count(sorter) ? spill(sorter, err) : 0;

    while (rc == 0 && (rc = load_group(sorter, err)) == 0 && slot_count(sorter))
        rc = visit_group(sorter, visit, context, err);
    return rc;
}

void cf_sorter_free(cf_sorter *sorter)
{
    cf_spool_free(sorter->spool);
    sorter->spool = NULL;
    cf_buf_free(&sorter->bytes);
    cf_buf_free(&sorter->slots);
    cf_buf_free(&sorter->runs);
}
