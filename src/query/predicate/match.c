/* Applying a predicate's edges to zones and to rows. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/core/order.h"
#include "codec/nested/cell.h"
#include "codec/text/cast.h"
#include "src/query/predicate.h"
#include "src/query/predicate/pattern.h"

/* Up to here, a pass over all rows for each edge beats a search for each row. */
#define FEW_KEYS 48
#define FEW_STRINGS 8

/* How many edges are at or below a key. */
static uint32_t key_rank(const cf_vector *edges, cf_i128 key)
{
    const cf_i128 *keys = edges->values;
    uint32_t low = 0, high = edges->count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (keys[middle] <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The same for a value. One that is `cut` stands for the greatest string that starts with it. */
static uint32_t rank(const cf_predicate *predicate, const uint8_t *value, size_t len, bool cut)
{
    const cf_vector *edges = &predicate->edges;
    uint32_t low = 0, high = edges->count;

    if (cf_type_width(edges->type))
        return key_rank(edges, cf_order_key(predicate->compared, value));
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        size_t edge_len;
        const uint8_t *edge = cf_vector_at(edges, middle, &edge_len);
        if (cf_order_bytes(edge, cut ? CF_MIN(edge_len, len) : edge_len, value, len) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static unsigned outcome(bool passes)
{
    return passes ? CF_MAY_PASS : CF_MAY_FAIL;
}

static unsigned outcome_between(const cf_predicate *predicate, uint32_t low, uint32_t high)
{
    return low == high ? outcome(predicate->lowest_passes != (low & 1)) : CF_MAY_PASS | CF_MAY_FAIL;
}

/* Whether the zones of the stored column bound the values that the edges apply to. */
static bool zones_bound(const cf_predicate *predicate)
{
    return !predicate->on_text && !cf_subfield_is_set(&predicate->subfield) &&
           (predicate->test >= CF_TEST_NULL || !cf_type_is_nested(predicate->field.type));
}

/* A zone that holds one string throughout is settled by testing that. */
static unsigned judge_search(const cf_predicate *predicate, const cf_zone *zone)
{
    uint8_t bytes[CF_ZONE_BOUND + CF_SLACK] = {0};
    int32_t offsets[] = {0, zone->min.len};
    cf_vector one = {.type = predicate->compared, .count = 1, .values = bytes, .offsets = offsets};
    uint64_t wanted = 1, found = 0;

    if (zone->min.cut || zone->max.cut ||
        cf_order_bytes(zone->min.bytes, zone->min.len, zone->max.bytes, zone->max.len) != 0)
        return CF_MAY_PASS | CF_MAY_FAIL;
    memcpy(bytes, zone->min.bytes, zone->min.len);
    int rc = cf_pattern_search(predicate->pattern, &one, &wanted, &found);
    return rc < 0 ? CF_MAY_PASS | CF_MAY_FAIL : outcome(found);
}

static unsigned judge_bounds(const cf_predicate *predicate, const cf_zone *zone)
{
    unsigned may =
        outcome_between(predicate, rank(predicate, zone->min.bytes, zone->min.len, false),
                        rank(predicate, zone->max.bytes, zone->max.len, zone->max.cut));

    if (predicate->pattern && (may != CF_MAY_FAIL || !predicate->edges.count))
        return judge_search(predicate, zone);
    return may;
}

unsigned cf_predicate_judge(const cf_predicate *predicate, const cf_zone *zone)
{
    unsigned may = zone->nulls ? outcome(predicate->null_passes) : 0;

    if (!zones_bound(predicate))
        return zone->nulls < zone->length ? CF_MAY_PASS | CF_MAY_FAIL : may;
    if (zone->nans) {
        uint32_t nan = key_rank(&predicate->edges, cf_order_limits(predicate->field.type).high);
        may |= outcome_between(predicate, nan, nan);
    }
    if (cf_zone_has_bounds(zone))
        may |= judge_bounds(predicate, zone);
    return may;
}

static void flip(uint64_t *odd, const uint64_t *bits, size_t words)
{
    for (size_t i = 0; i < words; i++)
        odd[i] ^= bits[i];
}

/* Each of these three sets the bits of rows whose rank is odd. */

static void sweep_keys(const cf_vector *edges, const cf_vector *values, uint64_t *odd)
{
    const cf_i128 *keys = edges->values, highest = cf_order_limits(values->type).high;
    uint64_t bits[CF_PAGE_ROWS / 64];

    for (uint32_t i = 0; i < edges->count; i += 2) {
        cf_key_span span = {keys[i], i + 1 < edges->count ? keys[i + 1] - 1 : highest};
        cf_order_select(values, span, bits);
        flip(odd, bits, cf_mask_words(values->count));
    }
}

static void sweep_strings(const cf_vector *edges, const cf_vector *values, uint64_t *odd)
{
    uint64_t bits[CF_PAGE_ROWS / 64];

    for (uint32_t i = 0; i < edges->count; i++) {
        cf_order_select_from(values, edges, i, bits);
        flip(odd, bits, cf_mask_words(values->count));
    }
}

static void search_rows(const cf_predicate *predicate, const cf_vector *values,
                        const uint64_t *keep, uint64_t *odd)
{
    for (size_t word = 0; word < cf_mask_words(values->count); word++)
        for (uint64_t left = keep[word]; left; left &= left - 1) {
            unsigned bit = (unsigned)__builtin_ctzll(left);
            size_t len;
            const uint8_t *value = cf_vector_at(values, (uint32_t)(word * 64 + bit), &len);
            odd[word] |= (uint64_t)(rank(predicate, value, len, false) & 1) << bit;
        }
}

static int filter(const cf_predicate *predicate, const cf_vector *values, uint64_t *keep)
{
    const cf_vector *edges = &predicate->edges;
    uint64_t odd[CF_PAGE_ROWS / 64] = {0};
    bool keys = cf_type_width(edges->type) != 0;
    int rc = 0;

    if (predicate->pattern)
        rc = cf_pattern_search(predicate->pattern, values, keep, odd);
    else if (edges->count > (keys ? FEW_KEYS : FEW_STRINGS))
        search_rows(predicate, values, keep, odd);
    else if (edges->count)
        (keys ? sweep_keys : sweep_strings)(edges, values, odd);
    for (size_t i = 0; i < cf_mask_words(values->count); i++) {
        uint64_t valid = UINT64_MAX, passes = predicate->lowest_passes ? ~odd[i] : odd[i];
        if (values->nulls)
            memcpy(&valid, values->validity + 8 * i, sizeof valid);
        keep[i] &= predicate->null_passes ? ~valid : passes & valid;
    }
    return rc;
}

/* Sets the bit of each list that has an item that passes. Items are tested a page at a time. */
static int find_items(const cf_predicate *predicate, const cf_vector *items, const int32_t *offsets,
                      uint64_t *found)
{
    cf_vector page = {0};
    uint32_t list = 0;
    int rc = 0;

    for (uint32_t first = 0; rc == 0 && first < items->count; first += CF_PAGE_ROWS) {
        uint32_t count = CF_MIN(items->count - first, CF_PAGE_ROWS);
        uint64_t passed[CF_PAGE_ROWS / 64];
        cf_mask_fill(passed, count);
        cf_vector_reset(&page, items->type);
        if ((rc = cf_vector_append(&page, items, first, count)) == 0)
            rc = filter(predicate, &page, passed);
        for (uint32_t word = 0; rc == 0 && word < cf_mask_words(count); word++)
            for (uint64_t left = passed[word]; left; left &= left - 1) {
                uint32_t item = first + word * 64 + (uint32_t)__builtin_ctzll(left);
                while ((uint32_t)offsets[list + 1] <= item)
                    list++;
                cf_bit_set((uint8_t *)found, list);
            }
    }
    cf_vector_free(&page);
    return rc;
}

static int filter_lists(const cf_predicate *predicate, const cf_vector *lists, uint64_t *keep)
{
    int32_t *offsets = malloc(((size_t)lists->count + 1) * sizeof *offsets);
    uint64_t found[CF_PAGE_ROWS / 64] = {0};
    cf_vector items = {0};
    int rc = offsets ? cf_list_items(lists, &items, offsets) : -ENOMEM;

    if (rc == 0)
        rc = find_items(predicate, &items, offsets, found);
    for (size_t i = 0; i < cf_mask_words(lists->count); i++)
        keep[i] &= found[i];
    cf_vector_free(&items);
    free(offsets);
    return rc;
}

int cf_predicate_filter(const cf_predicate *predicate, const cf_vector *values, uint64_t *keep)
{
    cf_vector text = {0};
    uint32_t misfit;

    if (predicate->test == CF_TEST_CONTAINS && cf_type_is_list(values->type))
        return filter_lists(predicate, values, keep);
    int rc = predicate->on_text ? cf_cast(values, (cf_type){.kind = CF_STRING}, &text, &misfit) : 0;
    if (rc == 0)
        rc = filter(predicate, predicate->on_text ? &text : values, keep);
    cf_vector_free(&text);
    return rc;
}
