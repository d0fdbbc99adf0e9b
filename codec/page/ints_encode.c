/* Encodes streams of 64-bit integers. Bit packing is the default; a survey names the encodings
 * that might beat it, and each of those is written out and measured. */
#include "codec/page/bins.h"
#include "codec/page/streams.h"
#include "codec/page/survey.h"

/* The encodings that a stream may try. Each is denied to the streams inside it. */
enum {
    RUNS = 1 << CF_ENC_RUNS,
    DICTIONARY = 1 << CF_ENC_DICTIONARY,
    DELTA = 1 << CF_ENC_DELTA,
    DIVISOR = 1 << CF_ENC_DIVISOR,
    PATCHED = 1 << CF_ENC_PATCHED,
    PLANES = 1 << CF_ENC_PLANES, /* and bins */
    ANY = RUNS | DICTIONARY | DELTA | DIVISOR | PATCHED | PLANES,
    FOR_CODES = RUNS | DELTA | PLANES,
};

/* The percentage that an encoding must save, by how much it slows decoding. */
enum { CHEAP = 3, MIDDLING = 5, COSTLY = 10 };

/* Streams that pack into fewer bytes than this are left at that. */
#define SMALL_STREAM 12
#define FEWEST_FOR_PLANES 64

typedef struct stream {
    cf_page_coder *coder;
    cf_buf *out;
    const uint64_t *values;
    size_t count;
    unsigned allowed, depth;
} stream;

static void encode(stream s);

static void encode_inner(stream outer, const uint64_t *values, size_t count, unsigned allowed)
{
    unsigned depth = outer.depth + 1;

    allowed &= depth + 1 < CF_STREAM_DEPTH ? outer.allowed : 0;
    encode((stream){outer.coder, outer.out, values, count, allowed, depth});
}

static uint64_t *scratch(stream s, int which)
{
    return s.coder->nested[s.depth][which];
}

static void write_packed(stream s, const cf_extent *extent)
{
    cf_buf_byte(s.out, CF_ENC_PACKED);
    for (size_t first = 0; first < s.count; first += CF_CHUNK) {
        cf_min_max span = extent->chunks[first / CF_CHUNK];
        unsigned width = cf_min_max_width(span);
        size_t size = CF_MIN(s.count - first, CF_CHUNK), len = cf_bitpack_size(size, width);
        cf_buf_byte(s.out, (uint8_t)width);
        cf_signed_write(s.out, span.min);
        if (cf_buf_reserve(s.out, len) < 0)
            return;
        cf_bitpack(s.values + first, size, (uint64_t)span.min, width, s.out->data + s.out->len);
        s.out->len += len;
    }
}

static void write_runs(stream s)
{
    uint64_t *heads = scratch(s, 0), *lengths = scratch(s, 1);
    size_t runs = 0;

    /* Without a branch: each run's end is overwritten until the run is over. */
    for (size_t i = 1; i < s.count; i++) {
        lengths[runs] = i;
        runs += s.values[i] != s.values[i - 1];
    }
    lengths[runs++] = s.count;
    for (size_t run = 0, start = 0; run < runs; run++) {
        heads[run] = s.values[start];
        lengths[run] -= start;
        start += lengths[run];
    }
    cf_buf_byte(s.out, CF_ENC_RUNS);
    cf_buf_varint(s.out, runs);
    encode_inner(s, heads, runs, ANY & ~RUNS);
    encode_inner(s, lengths, runs, PATCHED | PLANES);
}

static bool write_dictionary(stream s)
{
    uint64_t *entries = scratch(s, 0), *codes = scratch(s, 1);
    size_t size = cf_rank_values(s.coder, s.values, s.count, s.count * 3 / 4, entries, codes);

    if (size == 0)
        return false;
    cf_buf_byte(s.out, CF_ENC_DICTIONARY);
    cf_buf_varint(s.out, size);
    encode_inner(s, entries, size, DELTA | PATCHED | PLANES);
    encode_inner(s, codes, s.count, FOR_CODES);
    return true;
}

static void write_delta(stream s)
{
    uint64_t *steps = scratch(s, 0);

    for (size_t i = 1; i < s.count; i++)
        steps[i - 1] = s.values[i] - s.values[i - 1];
    cf_buf_byte(s.out, CF_ENC_DELTA);
    cf_signed_write(s.out, (int64_t)s.values[0]);
    encode_inner(s, steps, s.count - 1, ANY & ~DELTA);
}

static void write_divisor(stream s, uint64_t base, uint64_t divisor)
{
    uint64_t *quotients = scratch(s, 0);

    for (size_t i = 0; i < s.count; i++)
        quotients[i] = (s.values[i] - base) / divisor;
    cf_buf_byte(s.out, CF_ENC_DIVISOR);
    cf_signed_write(s.out, (int64_t)base);
    cf_buf_varint(s.out, divisor);
    encode_inner(s, quotients, s.count, ANY & ~DIVISOR);
}

/* The values of `s` are the outliers. */
static void write_patches(stream s, uint64_t *rows)
{
    cf_buf_varint(s.out, s.count);
    if (s.count == 0)
        return;
    for (size_t i = s.count - 1; i > 0; i--)
        rows[i] -= rows[i - 1] + 1;
    encode_inner(s, rows, s.count, RUNS | PLANES);
    encode_inner(s, s.values, s.count, DICTIONARY | DELTA | DIVISOR);
}

static void write_patched(stream s, const cf_survey *survey)
{
    uint64_t *kept = scratch(s, 0), *rows = scratch(s, 1);
    size_t patches = 0;

    for (size_t i = 0; i < s.count; i++) {
        bool outlier = cf_zigzag(s.values[i] - survey->centre) >> survey->patch_width != 0;
        kept[i] = outlier ? survey->centre : s.values[i];
        rows[patches] = i;
        patches += outlier;
    }
    cf_buf_byte(s.out, CF_ENC_PATCHED);
    encode_inner(s, kept, s.count, DIVISOR);
    for (size_t i = 0; i < patches; i++)
        kept[i] = s.values[rows[i]];
    s.values = kept;
    s.count = patches;
    write_patches(s, rows);
}

/* A base that puts the centre mid-way through its low byte keeps the higher planes still. */
static uint64_t planes_base(cf_min_max span, uint64_t centre)
{
    uint64_t min = (uint64_t)span.min, range = (uint64_t)span.max - min;
    uint64_t lowered = (uint8_t)(128 - (centre - min));
    bool same_planes = (cf_bit_width(range + lowered) + 7) / 8 == (cf_bit_width(range) + 7) / 8;

    return range > UINT8_MAX && centre - min > 128 && same_planes ? min - lowered : min;
}

static void write_planes(stream s, cf_min_max span, uint64_t centre, cf_effort least,
                         cf_effort most)
{
    uint64_t base = planes_base(span, centre);
    unsigned planes = (cf_min_max_width(span) + 7) / 8;

    cf_buf_byte(s.out, CF_ENC_PLANES);
    cf_signed_write(s.out, (int64_t)base);
    cf_buf_varint(s.out, planes);
    for (unsigned plane = 0; plane < planes; plane++) {
        cf_contest contest = cf_contest_open(s.out, SIZE_MAX);
        s.coder->kernels->take_plane(s.values, s.count, base, plane * 8, s.coder->plane);
        for (cf_effort effort = least; effort <= most; effort++) {
            cf_block_encode(s.coder, s.coder->plane, s.count, effort, s.out);
            cf_contest_judge(&contest, effort == least ? 0 : CHEAP);
        }
    }
}

/* Each of these returns true if it won so clearly that the encodings after it need no trial
 * beyond the one they had inside it. */

static bool try_runs(stream s, cf_contest *contest)
{
    size_t runs = s.coder->kernels->count_runs(s.values, s.count);

    if (runs > s.count / 2)
        return false;
    write_runs(s);
    return cf_contest_judge(contest, CHEAP) && runs <= s.count / 8;
}

static bool try_divisor(stream s, uint64_t min, cf_contest *contest)
{
    uint64_t divisor = cf_common_divisor(s.values, s.count, min);

    if (divisor == 1)
        return false;
    write_divisor(s, min, divisor);
    cf_contest_judge(contest, 0);
    return contest->kept > 0;
}

static bool try_delta(stream s, const cf_survey *survey, cf_contest *contest)
{
    size_t bit_each = s.count / 8;

    if (survey->step_cost + bit_each >= survey->spread_cost || survey->step_cost >= contest->best)
        return false;
    write_delta(s);
    cf_contest_judge(contest, CHEAP);
    return contest->kept > 0 && survey->step_cost < survey->spread_cost / 2;
}

static bool try_dictionary(stream s, const cf_survey *survey, unsigned width, cf_contest *contest)
{
    /* One plane's Huffman code is a dictionary already. */
    if (survey->distinct > s.count || width <= CF_MAX(8, cf_bit_width(survey->distinct)))
        return false;
    return write_dictionary(s) && cf_contest_judge(contest, MIDDLING);
}

/* Planes code each byte alone, which does well only for one plane or for repeated runs of values.
 */
static bool try_bins(stream s, cf_min_max span, uint64_t centre, cf_contest *contest)
{
    /* An inner stream is slow to decode already, so bins slow it less. */
    size_t to_beat = contest->best - contest->best / 100 * (s.depth ? MIDDLING : COSTLY);

    return cf_bins_encode(s.coder, s.values, s.count, span, centre, to_beat, scratch(s, 0),
                          s.out) &&
           cf_contest_judge(contest, CHEAP);
}

static void try_surveyed(stream s, cf_min_max span, cf_contest *contest)
{
    cf_survey survey = cf_survey_of(s.values, s.count, cf_min_max_width(span));
    bool repeats = survey.distinct <= s.count;

    if (s.allowed & DELTA && try_delta(s, &survey, contest))
        return;
    if (s.allowed & PATCHED && survey.patched_cost < contest->best * 9 / 10) {
        write_patched(s, &survey);
        cf_contest_judge(contest, CHEAP);
    }
    bool skewed = survey.spread_cost + s.count / 8 < contest->best * 9 / 10;
    bool may_code = s.allowed & PLANES && s.count >= FEWEST_FOR_PLANES && (repeats || skewed);
    bool binned = may_code && cf_min_max_width(span) > 8 && try_bins(s, span, survey.peak, contest);
    /* Where most values lie close together, a dictionary has no gaps to close that bins have not.
     */
    bool dense = binned && survey.spread_cost * 8 < s.count * (cf_bit_width(survey.distinct) - 1);
    if (s.allowed & DICTIONARY && !dense &&
        try_dictionary(s, &survey, cf_min_max_width(span), contest))
        return;
    if (may_code && (repeats || !binned)) {
        write_planes(s, span, survey.centre, binned ? CF_FIND_REPEATS : CF_ENTROPY_ONLY,
                     repeats ? CF_FIND_REPEATS : CF_ENTROPY_ONLY);
        cf_contest_judge(contest, binned ? CHEAP : COSTLY);
    }
}

static void try_encodings(stream s, cf_min_max span, cf_contest *contest)
{
    if (s.allowed & RUNS && try_runs(s, contest))
        return;
    if (s.allowed & DIVISOR && try_divisor(s, (uint64_t)span.min, contest))
        return;
    try_surveyed(s, span, contest);
}

static void encode(stream s)
{
    cf_extent extent = cf_extent_of(s.coder->kernels, s.values, s.count);
    cf_contest contest = cf_contest_open(s.out, extent.packed_size);

    if (extent.all.min == extent.all.max) {
        cf_buf_byte(s.out, CF_ENC_CONSTANT);
        cf_signed_write(s.out, extent.all.min);
        return;
    }
    if (s.allowed && extent.packed_size >= SMALL_STREAM)
        try_encodings(s, extent.all, &contest);
    if (!contest.kept)
        write_packed(s, &extent);
}

void cf_ints_encode(cf_page_coder *coder, const uint64_t *values, size_t count, cf_buf *out)
{
    encode((stream){coder, out, values, count, ANY, 0});
}

void cf_codes_encode(cf_page_coder *coder, const uint64_t *codes, size_t count, cf_buf *out)
{
    encode((stream){coder, out, codes, count, FOR_CODES, 0});
}

void cf_patches_encode(cf_page_coder *coder, uint64_t *rows, const uint64_t *values, size_t patches,
                       cf_buf *out)
{
    write_patches((stream){coder, out, values, patches, ANY, 0}, rows);
}
