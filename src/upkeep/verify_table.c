/* Decodes pages, and holds what the manifest says of them against their values. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/table/layout/sums.h"
#include "src/table/zonemap/zone.h"
#include "src/upkeep/verifier.h"

typedef struct checker {
    cf_verifier *verifier;
    cf_snapshot *snapshot;
    cf_error *err;
    const cf_field *field;
    uint64_t next; /* the fragment to check */
    cf_text_size total;
    uint64_t live_rows;
    cf_fragment fragment;
    cf_buf pages, fingerprint;
    cf_zones zones;   /* of that fragment */
    cf_bytes waiting; /* those after `stored` */
    cf_zone stored, found;
    cf_vector values, live;
    uint32_t rows[CF_PAGE_ROWS];
} checker;

static bool same_bound(const cf_bound *a, const cf_bound *b)
{
    return a->len == b->len && a->cut == b->cut && memcmp(a->bytes, b->bytes, a->len) == 0;
}

/* Bounds may be wider than the values, which costs a filter time but no row. */
static bool covers(const cf_zone *stored, const cf_zone *found, cf_type type)
{
    cf_zone both = *stored;

    cf_zone_join(&both, found, type);
    return stored->nulls == found->nulls && stored->nans == found->nans &&
           same_bound(&both.min, &stored->min) && same_bound(&both.max, &stored->max);
}

static int check_zones(checker *c, const cf_block *block)
{
    for (uint32_t row = 0; c->zones.packed.len > 0 && row < block->rows;) {
        cf_zone part;
        if (c->found.length == c->stored.length) {
            c->found = (cf_zone){0};
            if (cf_zones_next(&c->waiting, c->field->type, &c->stored) != 1 ||
                c->stored.start != block->start + row || c->stored.length == 0)
                return cf_fail(c->err, -EIO, "the zonemap leaves rows out");
        }
        uint32_t count = CF_MIN(block->rows - row, c->stored.length - c->found.length);
        cf_zone_compute(&c->values, row, count, &part);
        cf_zone_join(&c->found, &part, c->field->type);
        row += count;
        if (c->found.length == c->stored.length && !covers(&c->stored, &c->found, c->field->type))
            return cf_fail(c->err, -EIO, "the zonemap does not match the values");
    }
    return 0;
}

static int check_text(checker *c, uint32_t block, const cf_page_ref *page)
{
    const cf_vector *live = &c->values;
    cf_text_size size;

    if (c->fragment.blocks[block].live < live->count) {
        uint32_t count = cf_fragment_live_rows(&c->fragment, block, c->rows);
        cf_vector_reset(&c->live, c->field->type);
        if (cf_vector_gather(&c->live, &c->values, c->rows, count) < 0)
            return cf_check(c->err, -ENOMEM);
        live = &c->live;
    }
    cf_text_measure(live, &size);
    if (memcmp(&size, &page->text, sizeof size) != 0)
        return cf_fail(c->err, -EIO, "the stored text lengths do not match the values");
    return 0;
}

static int check_pages(checker *c, const cf_page_ref *pages)
{
    int rc = 0;

    c->waiting = cf_bytes_of(c->zones.packed.data, c->zones.packed.len);
    c->stored = c->found = (cf_zone){0};
    for (uint32_t i = 0; rc == 0 && i < c->fragment.block_count; i++) {
        const cf_block *block = &c->fragment.blocks[i];
        c->verifier->counts->pages += pages[i].size > 0;
        rc = cf_page_read(c->verifier->store, &pages[i], block->rows, c->field->type, &c->values,
                          c->err);
        if (rc == 0)
            rc = check_text(c, i, &pages[i]);
        if (rc == 0)
            rc = check_zones(c, block);
    }
    return rc;
}

/* Whether no version so far had these very pages, with these deletions and zones. */
static int is_new(checker *c, const cf_page_ref *pages)
{
    cf_buf *print = &c->fingerprint;

    if (c->next == cf_snapshot_version(c->snapshot)->fragments)
        return 1; /* The tail has no pages to be known by. */
    cf_buf_clear(print);
    cf_buf_varint(print, (uint64_t)cf_snapshot_version(c->snapshot)->dataset);
    cf_buf_varint(print, c->field->id);
    cf_buf_add(print, &c->field->type, sizeof c->field->type);
    for (uint32_t i = 0; i < c->fragment.block_count; i++) {
        const uint64_t place[] = {pages[i].file, pages[i].offset, pages[i].size, pages[i].skip};
        cf_buf_add(print, place, sizeof place);
        cf_buf_add(print, &pages[i].text, sizeof pages[i].text);
        cf_buf_add(print, &c->fragment.blocks[i], sizeof(cf_block));
    }
    if (c->fragment.live < c->fragment.rows)
        cf_buf_add(print, c->fragment.deleted, (c->fragment.rows + 7) / 8);
    cf_buf_add(print, c->zones.packed.data, c->zones.packed.len);
    return cf_verifier_is_new(c->verifier, print, c->err);
}

static int check_chunk(checker *c)
{
    int rc = cf_fragment_load(c->snapshot, c->next, &c->fragment, c->err);

    if (rc == 0)
        rc = cf_check(c->err,
                      cf_buf_reserve(&c->pages, c->fragment.block_count * sizeof(cf_page_ref)));
    cf_page_ref *pages = (cf_page_ref *)c->pages.data;
    if (rc == 0)
        rc = cf_chunk_load(c->snapshot, c->field->id, &c->fragment, pages, c->err);
    if (rc < 0)
        return rc;
    c->live_rows += c->fragment.live;
    for (uint32_t i = 0; i < c->fragment.block_count; i++)
        cf_text_size_add(&c->total, &pages[i].text);
    rc = is_new(c, pages);
    return rc == 1 ? check_pages(c, pages) : rc;
}

static int judge(checker *c, int rc, const char *part)
{
    return cf_verifier_judge(c->verifier, rc, c->err, "%s: version %" PRId64 ": column %s%s",
                             cf_snapshot_name(c->snapshot),
                             cf_snapshot_version(c->snapshot)->number, c->field->name, part);
}

static int check_until(checker *c, uint64_t end)
{
    int rc = 0;

    for (; rc == 0 && c->next < end; c->next++) {
        char part[40];
        snprintf(part, sizeof part, ": fragment %" PRIu64, c->next);
        rc = judge(c, check_chunk(c), part);
        cf_buf_clear(&c->zones.packed);
    }
    return rc;
}

static int take_zone(void *context, const cf_zone *zone)
{
    checker *c = context;

    if (zone->fragment < c->next)
        return 0;
    int rc = check_until(c, CF_MIN(zone->fragment, cf_fragment_count(c->snapshot)));
    return rc < 0 ? rc : cf_zones_add(&c->zones, zone);
}

static int check_totals(checker *c)
{
    cf_sum sum;
    int rc = cf_sums_total(c->snapshot, c->field->id, &sum, c->err);

    if (rc == 0 && c->live_rows != cf_snapshot_version(c->snapshot)->rows)
        return cf_fail(c->err, -EIO, "the fragments do not add up to the row count");
    if (rc == 0 && memcmp(&sum.text, &c->total, sizeof c->total) != 0)
        return cf_fail(c->err, -EIO, "the text lengths do not add up to their stored sum");
    return rc;
}

static int check_column(checker *c, const cf_field *field, uint64_t first)
{
    c->field = field;
    c->next = first;
    c->total = (cf_text_size){0};
    c->live_rows = 0;
    c->zones.type = field->type;
    int rc = cf_zonemap_visit(c->snapshot, field, take_zone, c, c->err);
    if (rc < 0)
        cf_buf_clear(&c->zones.packed);
    rc = judge(c, rc, ": zonemap");
    if (rc == 0)
        rc = check_until(c, cf_fragment_count(c->snapshot));
    return rc < 0 || first > 0 ? rc : judge(c, check_totals(c), "");
}

int cf_verify_table(cf_verifier *verifier, cf_snapshot *snapshot, uint64_t first, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(snapshot);
    checker *c = malloc(sizeof *c);
    int rc = 0;

    if (!c)
        return cf_check(err, -ENOMEM);
    *c = (checker){.verifier = verifier, .snapshot = snapshot, .err = err};
    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        if (schema->fields[i].type.kind != CF_BLOB)
            rc = check_column(c, &schema->fields[i], first);
    cf_fragment_free(&c->fragment);
    cf_buf_free(&c->pages);
    cf_buf_free(&c->fingerprint);
    cf_buf_free(&c->zones.packed);
    cf_vector_free(&c->values);
    cf_vector_free(&c->live);
    free(c);
    return rc;
}
