#include "codec/page/survey.h"

#include <string.h>

enum {
    SAMPLES = 256,
    SEEN_BITS = 11,
    CENTRE_SAMPLES = 9,
    PEAK_MARGIN = 8,
    PATCH_BITS = 10,   /* about what the row of an outlier costs */
    CHANCE_REPEATS = 5 /* as many as a sample shows of values too varied for a dictionary */
};

cf_extent cf_extent_of(const cf_kernels *kernels, const uint64_t *values, size_t count)
{
    cf_extent extent = {.all = {INT64_MAX, INT64_MIN}, .packed_size = 1};

    for (size_t first = 0; first < count; first += CF_CHUNK) {
        size_t size = CF_MIN(count - first, CF_CHUNK);
        cf_min_max span = extent.chunks[first / CF_CHUNK] = kernels->span(values + first, size);
        extent.all.min = CF_MIN(extent.all.min, span.min);
        extent.all.max = CF_MAX(extent.all.max, span.max);
        extent.packed_size +=
            1 + cf_signed_size(span.min) + cf_bitpack_size(size, cf_min_max_width(span));
    }
    return extent;
}

/* Sorts a few of the samples, and returns their median. */
static uint64_t rough_median(const uint64_t *sample, size_t samples, int64_t sorted[CENTRE_SAMPLES])
{
    for (size_t i = 0; i < CENTRE_SAMPLES; i++) {
        int64_t value = (int64_t)sample[(2 * i + 1) * samples / CENTRE_SAMPLES / 2];
        size_t at = i;
        for (; at > 0 && sorted[at - 1] > value; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    return (uint64_t)sorted[CENTRE_SAMPLES / 2];
}

/* The median, unless three neighbours lie far closer together than those around it do. */
static uint64_t rough_peak(const int64_t sorted[CENTRE_SAMPLES])
{
    size_t peak = CENTRE_SAMPLES / 2;
    uint64_t least = ((uint64_t)sorted[peak + 1] - (uint64_t)sorted[peak - 1]) / PEAK_MARGIN;

    for (size_t i = 1; i + 1 < CENTRE_SAMPLES; i++) {
        uint64_t spread = (uint64_t)sorted[i + 1] - (uint64_t)sorted[i - 1];
        if (spread < least) {
            least = spread;
            peak = i;
        }
    }
    return (uint64_t)sorted[peak];
}

/* Counts the samples by the bits of their distance from `centre`, and returns the sum. */
static size_t tally_widths(const uint64_t *sample, size_t samples, uint64_t centre,
                           uint16_t tally[65])
{
    size_t bits = 0;

    for (size_t i = 0; i < samples; i++) {
        unsigned width = cf_bit_width(cf_zigzag(sample[i] - centre));
        tally[width]++;
        bits += width;
    }
    return bits;
}

/* Returns the bits that the samples take at the best width. */
static size_t choose_patch_width(const uint16_t tally[65], size_t samples, unsigned full_width,
                                 unsigned *chosen)
{
    size_t best = SIZE_MAX, outliers = samples;

    for (unsigned width = 0; width < full_width; width++) {
        outliers -= tally[width];
        size_t bits = samples * width + outliers * (full_width + PATCH_BITS);
        if (bits < best) {
            best = bits;
            *chosen = width;
        }
    }
    return best;
}

/* Among d equally likely values, s samples hold about s * s / 2d repeats. */
static size_t estimate_distinct(const uint64_t *sample, size_t samples, size_t count)
{
    uint8_t seen[1 << SEEN_BITS] = {0};
    size_t repeats = 0;

    for (size_t i = 1; i < samples; i++) {
        uint8_t *slot = &seen[cf_hash_word(sample[i], SEEN_BITS)];
        repeats += sample[*slot] == sample[i];
        *slot = (uint8_t)i;
    }
    if (repeats <= CHANCE_REPEATS)
        return count + 1;
    if (samples == count)
        return samples - repeats;
    return CF_MIN(count, samples * (samples - repeats) / (2 * repeats) + 1);
}

cf_survey cf_survey_of(const uint64_t *values, size_t count, unsigned width)
{
    uint64_t sample[SAMPLES] = {0}, steps[SAMPLES] = {0};
    uint16_t tally[65] = {0};
    size_t samples = CF_MIN(count, SAMPLES);
    int64_t sorted[CENTRE_SAMPLES];
    cf_survey survey = {0};

    for (size_t i = 0; i < samples; i++) {
        size_t row = count > SAMPLES ? cf_sample_row(i, SAMPLES, count) : i;
        size_t later = CF_MAX(row, 1);
        sample[i] = values[row];
        steps[i] = values[later] - values[later - 1];
    }
    survey.centre = rough_median(sample, samples, sorted);
    survey.peak = rough_peak(sorted);
    survey.spread_cost = tally_widths(sample, samples, survey.centre, tally) * count / samples / 8;
    survey.patched_cost =
        choose_patch_width(tally, samples, width, &survey.patch_width) * count / samples / 8;
    survey.step_cost = tally_widths(steps, samples, rough_median(steps, samples, sorted), tally) *
                       count / samples / 8;
    survey.distinct = estimate_distinct(sample, samples, count);
    return survey;
}

uint64_t cf_common_divisor(const uint64_t *values, size_t count, uint64_t min)
{
    uint64_t divisor = 0;

    for (size_t i = 0; i < count && divisor != 1; i++) {
        uint64_t value = values[i] - min;
        if (divisor == 0)
            divisor = value;
        for (uint64_t rest; divisor && (rest = value % divisor) != 0; divisor = rest)
            value = divisor;
    }
    return divisor;
}

/* A radix sort. The first of three lists in coder->slots is left alone. */
const uint16_t *cf_sort_words(cf_page_coder *coder, const uint64_t *keys, size_t count)
{
    uint16_t *order = coder->slots + CF_PAGE_ROWS, *spare = order + CF_PAGE_ROWS;
    cf_min_max span = coder->kernels->span(keys, count);
    uint64_t min = (uint64_t)span.min, varying = 0;

    for (size_t i = 0; i < count; i++)
        varying |= keys[i] - min;
    for (size_t i = 0; i < count; i++)
        order[i] = (uint16_t)i;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((uint8_t)(varying >> shift) == 0)
            continue;
        uint16_t starts[257] = {0}, *sorted = spare;
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)((keys[i] - min) >> shift) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            sorted[starts[(uint8_t)((keys[order[i]] - min) >> shift)]++] = order[i];
        spare = order;
        order = sorted;
    }
    return order;
}

/* Like cf_rank_values, but in order of first appearance. */
static size_t list_distinct(uint16_t *slots, const uint64_t *values, size_t count, size_t limit,
                            uint64_t *entries, uint64_t *codes)
{
    unsigned bits = cf_bit_width(count - 1) + 2;
    size_t size = 0, mask = ((size_t)1 << bits) - 1;

    memset(slots, 0, sizeof *slots << bits);
    for (size_t i = 0; i < count; i++) {
        size_t at = cf_hash_word(values[i], bits);
        while (slots[at] && entries[slots[at] - 1] != values[i])
            at = (at + 1) & mask;
        if (!slots[at]) {
            if (size == limit)
                return 0;
            entries[size++] = values[i];
            slots[at] = (uint16_t)size;
        }
        codes[i] = slots[at] - 1U;
    }
    return size;
}

size_t cf_rank_values(cf_page_coder *coder, const uint64_t *values, size_t count, size_t limit,
                      uint64_t *entries, uint64_t *codes)
{
    size_t size = list_distinct(coder->slots, values, count, limit, entries, codes);

    if (size == 0)
        return 0;
    const uint16_t *order = cf_sort_words(coder, entries, size);
    uint16_t *ranks = coder->slots;
    for (size_t rank = 0; rank < size; rank++)
        ranks[order[rank]] = (uint16_t)rank;
    for (size_t i = 0; i < count; i++) {
        codes[i] = ranks[codes[i]];
        entries[codes[i]] = values[i];
    }
    return size;
}
