/* Applying a predicate's edges to zones and to rows. */
#include <string.h>

#include "codec/core/order.h"
#include "codec/text/cast.h"
#include "src/query/predicate.h"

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
        return key_rank(edges, cf_order_key(predicate->field.type, value));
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

unsigned cf_predicate_judge(const cf_predicate *predicate, const cf_zone *zone)
{
    unsigned may = zone->nulls ? outcome(predicate->null_passes) : 0;

    if (predicate->on_text)
        return zone->nulls < zone->length ? CF_MAY_PASS | CF_MAY_FAIL : may;
    if (zone->nans) {
        uint32_t nan = key_rank(&predicate->edges, cf_order_limits(predicate->field.type).high);
        may |= outcome_between(predicate, nan, nan);
    }
    if (cf_zone_has_bounds(zone))
        may |= outcome_between(predicate, rank(predicate, zone->min.bytes, zone->min.len, false),
                               rank(predicate, zone->max.bytes, zone->max.len, zone->max.cut));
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

static void filter(const cf_predicate *predicate, const cf_vector *values, uint64_t *keep)
{
    const cf_vector *edges = &predicate->edges;
    uint64_t odd[CF_PAGE_ROWS / 64] = {0};
    bool keys = cf_type_width(edges->type) != 0;

    if (edges->count > (keys ? FEW_KEYS : FEW_STRINGS))
        search_rows(predicate, values, keep, odd);
    else if (edges->count)
        (keys ? sweep_keys : sweep_strings)(edges, values, odd);
    for (size_t i = 0; i < cf_mask_words(values->count); i++) {
        uint64_t valid = UINT64_MAX, passes = predicate->lowest_passes ? ~odd[i] : odd[i];
        if (values->nulls)
            memcpy(&valid, values->validity + 8 * i, sizeof valid);
        keep[i] &= predicate->null_passes ? ~valid : passes & valid;
    }
}

int cf_predicate_filter(const cf_predicate *predicate, const cf_vector *values, uint64_t *keep)
{
    cf_vector text = {0};
    uint32_t misfit;
    int rc = predicate->on_text ? cf_cast(values, (cf_type){.kind = CF_STRING}, &text, &misfit) : 0;

    if (rc == 0)
        filter(predicate, predicate->on_text ? &text : values, keep);
    cf_vector_free(&text);
    return rc;
}
