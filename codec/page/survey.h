/* Cheap facts about integers, from which the encoder decides what is worth trying. */
#ifndef CF_PAGE_SURVEY_H
#define CF_PAGE_SURVEY_H
#include "codec/page/coder.h"

/* Exact, from every value. */
typedef struct cf_extent {
    cf_min_max all, chunks[CF_PAGE_ROWS / CF_CHUNK];
    size_t packed_size; /* of the whole stream, if bit-packed */
} cf_extent;

/* Estimated from a sample. Costs are bytes for all the values. */
typedef struct cf_survey {
    uint64_t centre;     /* near the median */
    uint64_t peak;       /* near the commonest values */
    size_t spread_cost;  /* if each value cost the bits of its distance from the centre */
    size_t step_cost;    /* the same for the differences between neighbours */
    size_t patched_cost; /* if those further than patch_width bits from it were set aside */
    unsigned patch_width;
    size_t distinct; /* above the count if hardly any value repeats */
} cf_survey;

static inline unsigned cf_min_max_width(cf_min_max span)
{
    return cf_bit_width((uint64_t)span.max - (uint64_t)span.min);
}

/* Fibonacci hashing, to a number of `bits` bits. */
static inline size_t cf_hash_word(uint64_t word, unsigned bits)
{
    return (word ^ word >> 32) * 0x9e3779b97f4a7c15U >> (64 - bits);
}

/* The row of sample i out of `samples`: one from each stretch, jittered to miss any period. */
static inline size_t cf_sample_row(size_t i, size_t samples, size_t count)
{
    return samples == count ? i : (i * 256 + cf_hash_word(i * i * i, 8)) * count / 256 / samples;
}

cf_extent cf_extent_of(const cf_kernels *kernels, const uint64_t *values, size_t count);
/* Needs two values or more, which span `width` bits. */
cf_survey cf_survey_of(const uint64_t *values, size_t count, unsigned width);
/* The greatest number that divides every value's distance from `min`. */
uint64_t cf_common_divisor(const uint64_t *values, size_t count, uint64_t min);
/* The numbers from 0 to count - 1 in order of their keys, as signed. They lie in coder->slots. */
const uint16_t *cf_sort_words(cf_page_coder *coder, const uint64_t *keys, size_t count);
/* Lists the distinct values in rising order, and gives each value's place among them. Returns
 * how many there are, or 0 if more than `limit`, which is at most three quarters of a page. */
size_t cf_rank_values(cf_page_coder *coder, const uint64_t *values, size_t count, size_t limit,
                      uint64_t *entries, uint64_t *codes);
#endif
