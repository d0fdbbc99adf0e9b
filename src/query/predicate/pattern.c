#include "src/query/predicate/pattern.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* The steps that one value may take, so that a pattern that backtracks without end is an error. */
#define STEPS 1000000
#define STEPS_PER_BYTE 16
#define HEAP_KIB (256U << 10)

struct cf_pattern {
    pcre2_code *regex; /* or NULL, for the bytes */
    size_t len;
    uint8_t bytes[];
};

int cf_pattern_of_bytes(const void *bytes, size_t len, cf_pattern **out)
{
    if (!(*out = calloc(1, sizeof **out + len)))
        return -ENOMEM;
    (*out)->len = len;
    memcpy((*out)->bytes, bytes, len);
    return 0;
}

int cf_pattern_of_regex(const char *regex, bool utf8, cf_pattern **out, cf_error *err)
{
    uint32_t options = PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C |
                       (utf8 ? PCRE2_UTF | PCRE2_MATCH_INVALID_UTF : PCRE2_NEVER_UTF);
    PCRE2_UCHAR cause[256];
    PCRE2_SIZE offset;
    int code;

    if (cf_pattern_of_bytes("", 0, out) < 0)
        return cf_check(err, -ENOMEM);
    (*out)->regex =
        pcre2_compile((PCRE2_SPTR)regex, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);
    if (!(*out)->regex) {
        pcre2_get_error_message(code, cause, sizeof cause);
        return cf_fail(err, -ENOENT, "the pattern is bad at byte %zu: %s", offset, (char *)cause);
    }
    /* Where this fails, the pattern is interpreted. */
    pcre2_jit_compile((*out)->regex, PCRE2_JIT_COMPLETE);
    return 0;
}

void cf_pattern_free(cf_pattern *pattern)
{
    if (pattern)
        pcre2_code_free(pattern->regex);
    free(pattern);
}

size_t cf_regex_prefix_len(const char *regex)
{
    size_t len = 0;

    if (*regex++ != '^' || strchr(regex, '|'))
        return 0;
    while (regex[len] >= ' ' && regex[len] <= '~' && !strchr("\\^$.[()?*+{", regex[len]))
        len++;
    /* A quantifier may make the last one optional, even from behind \E or a comment. */
    return len && regex[len] && strchr("?*{\\(", regex[len]) ? len - 1 : len;
}

typedef uint8_t lanes __attribute__((vector_size(16)));

/* The first place from `at` on where the bytes start, or `end`. It reads into a vector's slack. */
static size_t find_bytes(const cf_pattern *pattern, const uint8_t *text, size_t at, size_t end)
{
    size_t last = pattern->len - 1;
    lanes heads, tails;
    uint64_t hits[2];

    for (; at + last < end; at += sizeof(lanes)) {
        memcpy(&heads, text + at, sizeof heads);
        memcpy(&tails, text + at + last, sizeof tails);
        heads = (lanes)((heads == pattern->bytes[0]) & (tails == pattern->bytes[last])) & 1;
        memcpy(hits, &heads, sizeof hits);
        if (!(hits[0] | hits[1]))
            continue;
        for (size_t half = 0; half < 2; half++)
            for (uint64_t left = hits[half]; left; left &= left - 1) {
                size_t hit = at + 8 * half + (size_t)__builtin_ctzll(left) / 8;
                if (hit + last < end && memcmp(text + hit, pattern->bytes, last) == 0)
                    return hit;
            }
    }
    return end;
}

/* Searches all rows as one text, and passes over a hit that crosses the end of a row. */
static void search_bytes(const cf_pattern *pattern, const cf_vector *strings, uint64_t *found)
{
    size_t end = cf_vector_bytes(strings), at = 0;

    for (uint32_t row = 0; pattern->len == 0 && row < strings->count; row++)
        cf_bit_set((uint8_t *)found, row);
    for (uint32_t row = 0;
         pattern->len && (at = find_bytes(pattern, strings->values, at, end)) < end;
         at = (size_t)strings->offsets[++row]) {
        while ((size_t)strings->offsets[row + 1] <= at)
            row++;
        if (at + pattern->len <= (size_t)strings->offsets[row + 1])
            cf_bit_set((uint8_t *)found, row);
    }
}

/* Returns 1, 0 or -errno. */
static int match_one(const cf_pattern *pattern, const uint8_t *text, size_t len,
                     pcre2_match_data *data, pcre2_match_context *limits)
{
    pcre2_set_match_limit(limits, (uint32_t)CF_MIN(STEPS + STEPS_PER_BYTE * len, UINT32_MAX));
    int rc = pcre2_match(pattern->regex, text, len, 0, 0, data, limits);
    if (rc == PCRE2_ERROR_JIT_STACKLIMIT)
        rc = pcre2_match(pattern->regex, text, len, 0, PCRE2_NO_JIT, data, limits);
    if (rc >= PCRE2_ERROR_NOMATCH)
        return rc >= 0;
    return rc == PCRE2_ERROR_NOMEMORY ? -ENOMEM : -ELOOP;
}

static int search_regex(const cf_pattern *pattern, const cf_vector *strings, const uint64_t *wanted,
                        uint64_t *found)
{
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    int rc = data && limits ? pcre2_set_heap_limit(limits, HEAP_KIB) : -ENOMEM;

    for (uint32_t row = 0; rc >= 0 && row < strings->count; row++) {
        if (!cf_bit_get((const uint8_t *)wanted, row) || cf_vector_is_null(strings, row))
            continue;
        size_t len;
        const uint8_t *text = cf_vector_at(strings, row, &len);
        if ((rc = match_one(pattern, len ? text : pattern->bytes, len, data, limits)) > 0)
            cf_bit_set((uint8_t *)found, row);
    }
    pcre2_match_context_free(limits);
    pcre2_match_data_free(data);
    return CF_MIN(rc, 0);
}

int cf_pattern_search(const cf_pattern *pattern, const cf_vector *strings, const uint64_t *wanted,
                      uint64_t *found)
{
    if (pattern->regex)
        return search_regex(pattern, strings, wanted, found);
    search_bytes(pattern, strings, found);
    return 0;
}
