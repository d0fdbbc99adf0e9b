/* The text of strings and binaries: quoting, escaping, and what those add.
 *
 * Searches read 16 bytes at a time, into a vector's slack. The compiler turns them into the
 * baseline SIMD of any machine, so they need no dispatch. */
#include <errno.h>

#include "codec/text/text_parts.h"

#define LANES 16
/* The most that one byte can become, as in \u0001. */
#define ESCAPE_MAX 6

typedef uint8_t lanes __attribute__((vector_size(LANES)));

static const char hex_digits[] = "0123456789abcdef";

/* The next `left` bytes; lanes past them hold a byte that is special nowhere. */
CF_INLINE lanes load(const uint8_t *at, size_t left)
{
    const lanes order = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    lanes bytes;

    memcpy(&bytes, at, LANES);
    return left >= LANES ? bytes : bytes | (lanes)(order >= (uint8_t)left);
}

/* Whether a byte, or which of some lanes, need an escape or make CSV quote. */
#define IS_SPECIAL(c, dialect)                                                                     \
    ((dialect) == CF_AS_JSON     ? ((c) < 0x20) | ((c) == '"') | ((c) == '\\')                     \
     : (dialect) == CF_AS_COLUMN ? ((c) == '\n') | ((c) == '\r') | ((c) == '\t') | ((c) == '\\')   \
                                 : ((c) == '\n') | ((c) == '\r') | ((c) == '"') |                  \
                                       ((c) == (uint8_t)((dialect) == CF_AS_CSV ? ',' : '\t')))

CF_INLINE bool has_special(const uint8_t *text, size_t len, cf_dialect dialect)
{
    lanes found = {0};
    uint64_t halves[2];

    for (size_t at = 0; at < len; at += LANES) {
        lanes bytes = load(text + at, len - at);
        found |= (lanes)IS_SPECIAL(bytes, dialect);
    }
    memcpy(halves, &found, sizeof halves);
    return halves[0] | halves[1];
}

/* Whether any dialect might find a special byte; quicker than asking each. */
static bool may_have_special(const uint8_t *text, size_t len)
{
    lanes found = {0};
    uint64_t halves[2];

    for (size_t at = 0; at < len; at += LANES) {
        lanes bytes = load(text + at, len - at);
        found |= (lanes)((bytes < 0x20) | (bytes == '"') | (bytes == '\\') | (bytes == ','));
    }
    memcpy(halves, &found, sizeof halves);
    return halves[0] | halves[1];
}

/* ---- Measuring ---- */

enum { QUOTES, COMMAS, COLUMN_ESCAPES, JSON_ESCAPES, LONG_ESCAPES, TALLIES };

static void tally(const uint8_t *text, size_t len, uint64_t counts[TALLIES])
{
    for (size_t at = 0; at < len;) {
        lanes sums[TALLIES] = {{0}};
        for (unsigned round = 0; round < UINT8_MAX && at < len; round++, at += LANES) {
            lanes c = load(text + at, len - at);
            sums[QUOTES] -= (lanes)(c == '"');
            sums[COMMAS] -= (lanes)(c == ',');
            sums[COLUMN_ESCAPES] -= (lanes)IS_SPECIAL(c, CF_AS_COLUMN);
            sums[JSON_ESCAPES] -= (lanes)IS_SPECIAL(c, CF_AS_JSON);
            sums[LONG_ESCAPES] -= (lanes)((c < 0x20) & ((c < '\b') | (c > '\r') | (c == '\v')));
        }
        for (unsigned kind = 0; kind < TALLIES; kind++)
            for (unsigned lane = 0; lane < LANES; lane++)
                counts[kind] += sums[kind][lane];
    }
}

CF_INLINE uint64_t count_quoted(const cf_vector *values, cf_dialect dialect)
{
    const int32_t *offsets = values->offsets;
    uint64_t count = 0;

    for (uint32_t row = 0; row < values->count; row++)
        count += has_special((const uint8_t *)values->values + offsets[row],
                             (size_t)(offsets[row + 1] - offsets[row]), dialect);
    return count;
}

static void measure_strings(const cf_vector *values, cf_text_size *out)
{
    uint64_t counts[TALLIES] = {0}, csv = 0, tsv = 0;
    uint32_t empty = 0;

    for (size_t row = 0; row < values->count; row++)
        empty += values->offsets[row] == values->offsets[row + 1];
    empty -= values->nulls;
    if (may_have_special(values->values, out->bytes))
        tally(values->values, out->bytes, counts);
    if (counts[QUOTES] || counts[COLUMN_ESCAPES] || counts[COMMAS])
        csv = count_quoted(values, CF_AS_CSV);
    if (counts[QUOTES] || counts[COLUMN_ESCAPES])
        tsv = count_quoted(values, CF_AS_TSV);
    out->as[CF_AS_COLUMN] = out->as[CF_AS_ROWS] = out->bytes + counts[COLUMN_ESCAPES];
    out->as[CF_AS_CSV] = out->bytes + counts[QUOTES] + 2 * (csv + empty);
    out->as[CF_AS_TSV] = out->bytes + counts[QUOTES] + 2 * (tsv + empty);
    out->as[CF_AS_JSON] = out->bytes + 2 * out->values + counts[JSON_ESCAPES] +
                          (ESCAPE_MAX - 2) * counts[LONG_ESCAPES];
}

static const char *binary_prefix(cf_dialect dialect)
{
    if (dialect == CF_AS_CSV || dialect == CF_AS_TSV)
        return "\\x";
    return dialect == CF_AS_JSON ? "\"\\\\x" : "\\\\x";
}

void cf_text_measure_bytes(const cf_vector *values, cf_text_size *out)
{
    out->bytes = cf_vector_bytes(values);
    if (values->type.kind < CF_BINARY) {
        measure_strings(values, out);
        return;
    }
    for (cf_dialect dialect = 0; dialect < CF_DIALECTS; dialect++) {
        size_t each = strlen(binary_prefix(dialect)) + (dialect == CF_AS_JSON);
        out->as[dialect] = 2 * out->bytes + each * out->values;
    }
}

/* ---- Formatting ---- */

char *cf_text_put_escape(char *to, uint8_t c)
{
    static const char letters[0x20] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r'};

    *to++ = '\\';
    if (c >= 0x20 || letters[c]) {
        *to++ = c >= 0x20 ? (char)c : letters[c];
        return to;
    }
    to = mempcpy(to, "u00", 3);
    *to++ = hex_digits[c >> 4];
    *to++ = hex_digits[c & 15];
    return to;
}

/* Writes a string that is known to need escapes or, in CSV, quotes. */
CF_INLINE char *put_escaped(char *to, const uint8_t *text, size_t len, cf_dialect dialect)
{
    *to = '"';
    to += dialect != CF_AS_COLUMN;
    for (size_t i = 0; i < len; i++) {
        uint8_t c = text[i];
        if (dialect == CF_AS_CSV || dialect == CF_AS_TSV) {
            to[0] = to[1] = (char)c;
            to += 1 + (c == '"');
        } else if (IS_SPECIAL(c, dialect)) {
            to = cf_text_put_escape(to, c);
        } else {
            *to++ = (char)c;
        }
    }
    *to = '"';
    return to + (dialect != CF_AS_COLUMN);
}

CF_INLINE char *put_plain(char *to, const uint8_t *text, size_t len, cf_dialect dialect)
{
    bool quoted = dialect == CF_AS_JSON || (dialect != CF_AS_COLUMN && len == 0);

    *to = '"';
    to = cf_text_copy(to + quoted, text, len);
    *to = '"';
    return to + quoted;
}

static char *put_binary(char *to, const uint8_t *bytes, size_t len, cf_dialect dialect)
{
    to = stpcpy(to, binary_prefix(dialect));
    for (size_t i = 0; i < len; i++) {
        *to++ = hex_digits[bytes[i] >> 4];
        *to++ = hex_digits[bytes[i] & 15];
    }
    *to = '"';
    return to + (dialect == CF_AS_JSON);
}

/* Room for the text of `len` bytes, `rows` times with its quotes or prefix and what follows. */
static size_t room_for(const uint8_t *text, size_t len, size_t rows, bool plain, cf_dialect dialect)
{
    uint64_t counts[TALLIES] = {0};

    if (!plain && dialect == CF_AS_JSON)
        tally(text, len, counts);
    return (plain ? len : 2 * len) + (ESCAPE_MAX - 2) * counts[LONG_ESCAPES] + rows * 8;
}

/* `dialect` is the run's, as a constant. */
CF_INLINE int put_rows(const cf_vector *values, cf_text_run run, cf_buf *out, cf_dialect dialect)
{
    const uint8_t *validity = values->nulls ? values->validity : NULL, *bytes = values->values;
    const int32_t *offsets = values->offsets;
    size_t row = run.first, end = row + run.count, total = (size_t)(offsets[end] - offsets[row]);
    bool binary = values->type.kind >= CF_BINARY;
    bool plain = !binary && !has_special(bytes + offsets[row], total, dialect);

    if (cf_buf_reserve(out, room_for(bytes + offsets[row], total, run.count, plain, dialect)) < 0)
        return -ENOMEM;
    char *base = (char *)out->data, *to = base + out->len;
    for (; row < end; row++) {
        const uint8_t *text = bytes + offsets[row];
        size_t len = (size_t)(offsets[row + 1] - offsets[row]);
        if (validity && !cf_bit_get(validity, row))
            to = cf_text_put_null(to, dialect);
        else if (plain || (!binary && !has_special(text, len, dialect)))
            to = put_plain(to, text, len, dialect);
        else
            to = binary ? put_binary(to, text, len, dialect) : put_escaped(to, text, len, dialect);
        *to++ = run.after;
        if (run.ends)
            *run.ends++ = (size_t)(to - base);
    }
    out->len = (size_t)(to - base);
    return 0;
}

int cf_text_format_bytes(const cf_vector *values, const cf_text_run *run, cf_buf *out)
{
    switch (run->dialect) {
    case CF_AS_COLUMN:
    case CF_AS_ROWS:
        return put_rows(values, *run, out, CF_AS_COLUMN);
    case CF_AS_CSV:
        return put_rows(values, *run, out, CF_AS_CSV);
    case CF_AS_TSV:
        return put_rows(values, *run, out, CF_AS_TSV);
    default:
        return put_rows(values, *run, out, CF_AS_JSON);
    }
}

int cf_text_string(const void *text, size_t len, cf_dialect dialect, cf_buf *out)
{
    /* The copy has the slack that searches read. */
    cf_vector copy = {.type = {.kind = CF_STRING}};
    int rc = cf_vector_push(&copy, text, len);

    if (rc == 0)
        rc = cf_text_format_bytes(&copy, &(cf_text_run){.count = 1, .dialect = dialect}, out);
    out->len -= rc == 0;
    out->failed |= rc < 0;
    cf_vector_free(&copy);
    return rc;
}
