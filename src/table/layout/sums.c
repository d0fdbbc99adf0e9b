/* Node n of level L sums fragments [n * 32^L, (n + 1) * 32^L), and is stored once they all exist.
 * Level 0 is the chunks themselves. Column 0 counts live rows, in text.values. A node or chunk
 * that is absent holds only nulls. */
#include "src/table/layout/sums.h"

#include <errno.h>
#include <string.h>

#include "src/table/layout/stored.h"
#include "src/table/layout/tail.h"

#define FANOUT_BITS 5
#define FANOUT (1U << FANOUT_BITS)
#define LEVEL_SHIFT 40

/* Up to FANOUT neighbours on one level. */
typedef struct span {
    unsigned level;
    uint64_t first, end;
} span;

typedef struct loader {
    span nodes;
    uint32_t column;
    cf_sum *out;
    cf_buf pages;
} loader;

static uint64_t key_of(unsigned level, uint64_t node)
{
    return ((uint64_t)level << LEVEL_SHIFT) + node;
}

static uint64_t complete(const cf_snapshot *snapshot, unsigned level)
{
    return snapshot->version.fragments >> (level * FANOUT_BITS);
}

static unsigned levels(const cf_snapshot *snapshot)
{
    unsigned count = 0;

    while (complete(snapshot, count))
        count++;
    return count;
}

static void add(cf_sum *sum, const cf_sum *more)
{
    cf_text_size_add(&sum->text, &more->text);
    sum->stored += more->stored;
    sum->encodings |= more->encodings;
}

static int sum_chunk(cf_bytes value, cf_buf *parsed, cf_sum *out, cf_error *err)
{
    int rc = cf_chunk_parse(value, parsed, err);
    const cf_page_ref *pages = (const cf_page_ref *)parsed->data;

    for (size_t i = 0; rc == 0 && i < parsed->len / sizeof *pages; i++) {
        const cf_page_ref *page = &pages[i];
        bool shared = i > 0 && page->file == page[-1].file && page->offset == page[-1].offset;
        if (page->size)
            add(out, &(cf_sum){page->text, shared ? 0 : page->size, 1U << page->encoding});
    }
    return rc;
}

static int load_node(void *context, const cf_item *item, cf_error *err)
{
    loader *load = context;
    cf_sum *out = &load->out[item->key.number - key_of(load->nodes.level, load->nodes.first)];
    cf_bytes in = item->value;

    if (load->nodes.level == 0 && load->column == 0)
        return cf_record_check(err, cf_fragment_parse_live(in, &out->text.values), "a fragment");
    if (load->nodes.level == 0)
        return sum_chunk(in, &load->pages, out, err);
    cf_text_size_decode(&in, &out->text);
    out->stored = cf_bytes_varint(&in);
    out->encodings = (uint32_t)cf_bytes_bounded(&in, UINT32_MAX);
    return cf_record_check(err, in.failed ? -EBADMSG : 0, "a sum");
}

static int load_span(cf_snapshot *snapshot, uint32_t column, span nodes, cf_sum out[FANOUT],
                     cf_error *err)
{
    cf_item_kind kind = nodes.level ? CF_ITEM_SUM : column ? CF_ITEM_CHUNK : CF_ITEM_FRAGMENT;
    cf_items items = cf_snapshot_items(snapshot, kind, column);
    loader load = {nodes, column, out, {0}};

    memset(out, 0, FANOUT * sizeof *out);
    if (nodes.first == nodes.end)
        return 0;
    int rc = cf_item_scan(&items, CF_KEY(key_of(nodes.level, nodes.first)),
                          CF_KEY(key_of(nodes.level, nodes.end)), load_node, &load, err);
    cf_buf_free(&load.pages);
    return cf_fail_in(err, rc, "%s", snapshot->name);
}

static int add_span(cf_snapshot *snapshot, uint32_t column, span nodes, cf_sum *sum, cf_error *err)
{
    cf_sum parts[FANOUT];
    int rc = load_span(snapshot, column, nodes, parts, err);

    for (uint64_t i = 0; i < nodes.end - nodes.first; i++)
        add(sum, &parts[i]);
    return rc;
}

static int store_node(cf_snapshot *draft, uint32_t column, unsigned level, uint64_t node,
                      cf_error *err)
{
    cf_items items = cf_snapshot_items(draft, CF_ITEM_SUM, column);
    span children = {level - 1, node * FANOUT, (node + 1) * FANOUT};
    cf_buf value = {0};
    cf_sum sum = {0};
    int rc = add_span(draft, column, children, &sum, err);

    cf_text_size_encode(&sum.text, &value);
    cf_buf_varint(&value, sum.stored);
    cf_buf_varint(&value, sum.encodings);
    if (rc == 0)
        rc = value.failed
                 ? cf_check(err, -ENOMEM)
                 : cf_item_put(&items, CF_KEY(key_of(level, node)), value.data, value.len, err);
    cf_buf_free(&value);
    return rc;
}

int cf_sums_update(cf_snapshot *draft, uint32_t column, uint64_t first, uint64_t end, cf_error *err)
{
    int rc = 0;

    for (unsigned level = 1; first < end && level < levels(draft); level++) {
        unsigned shift = level * FANOUT_BITS;
        uint64_t stop = CF_MIN(((end - 1) >> shift) + 1, complete(draft, level));
        for (uint64_t node = first >> shift; rc == 0 && node < stop; node++)
            rc = store_node(draft, column, level, node, err);
    }
    return rc;
}

int cf_sums_update_all(cf_snapshot *draft, uint64_t first, uint64_t end, cf_error *err)
{
    int rc = cf_sums_update(draft, 0, first, end, err);

    for (size_t i = 0; rc == 0 && i < draft->schema->count; i++)
        if (cf_field_has_pages(&draft->schema->fields[i]))
            rc = cf_sums_update(draft, draft->schema->fields[i].id, first, end, err);
    return rc;
}

static bool has_tail(const cf_snapshot *snapshot)
{
    return snapshot->version.end > snapshot->version.sealed;
}

int cf_sums_total(cf_snapshot *snapshot, uint32_t column, cf_sum *out, cf_error *err)
{
    const cf_tail *tail;
    int rc = 0;

    *out = (cf_sum){0};
    for (unsigned level = 0; rc == 0 && level < levels(snapshot); level++) {
        span rest = {level, complete(snapshot, level + 1) * FANOUT, complete(snapshot, level)};
        rc = add_span(snapshot, column, rest, out, err);
    }
    if (rc == 0 && has_tail(snapshot) && (rc = cf_tail_load(snapshot, &tail, err)) == 0) {
        cf_page_ref page = cf_tail_page(tail, column);
        add(out, &(cf_sum){page.text, page.held ? cf_vector_bytes(page.held) : 0, 0});
    }
    return rc;
}

static uint64_t length_of(const cf_ruler *ruler, uint64_t rows, const cf_text_size *text)
{
    return text->as[ruler->dialect] + (rows - text->values) * ruler->per_null;
}

static int measure_span(cf_snapshot *snapshot, const cf_ruler *ruler, span nodes,
                        uint64_t lengths[FANOUT], cf_error *err)
{
    cf_sum rows[FANOUT], sums[FANOUT];
    int rc = load_span(snapshot, 0, nodes, rows, err);

    for (size_t i = 0; i < FANOUT; i++)
        lengths[i] = rows[i].text.values * ruler->per_row;
    for (size_t c = 0; rc == 0 && c < ruler->count; c++) {
        rc = load_span(snapshot, ruler->columns[c], nodes, sums, err);
        for (size_t i = 0; i < FANOUT; i++)
            lengths[i] += length_of(ruler, rows[i].text.values, &sums[i].text);
    }
    return rc;
}

static uint64_t measure_tail(const cf_tail *tail, const cf_ruler *ruler)
{
    uint64_t length = tail->block.live * ruler->per_row;

    for (size_t c = 0; c < ruler->count; c++) {
        cf_page_ref page = cf_tail_page(tail, ruler->columns[c]);
        length += length_of(ruler, tail->block.live, &page.text);
    }
    return length;
}

int cf_sums_seek(cf_snapshot *snapshot, const cf_ruler *ruler, uint64_t offset, uint64_t *fragment,
                 uint64_t *start, cf_error *err)
{
    uint64_t node = 0, lengths[FANOUT];
    const cf_tail *tail;
    int rc = 0;

    *start = 0;
    for (unsigned level = levels(snapshot); rc == 0 && level-- > 0;) {
        node *= FANOUT;
        span nodes = {level, node, CF_MIN(node + FANOUT, complete(snapshot, level))};
        rc = measure_span(snapshot, ruler, nodes, lengths, err);
        for (; node < nodes.end && offset - *start >= lengths[node - nodes.first]; node++)
            *start += lengths[node - nodes.first];
        if (rc == 0 && node == nodes.first + FANOUT)
            rc = cf_record_check(err, -EBADMSG, "a sum");
    }
    if (rc == 0 && node == snapshot->version.fragments && has_tail(snapshot) &&
        (rc = cf_tail_load(snapshot, &tail, err)) == 0) {
        uint64_t length = measure_tail(tail, ruler);
        node += offset - *start >= length;
        *start += offset - *start >= length ? length : 0;
    }
    *fragment = node;
    return rc;
}
