#include "src/format/text/fast_path.h"

#include "codec/text/digits.h"
#include "src/format/text/short_numbers.h"

#define DOUBLE_DIGITS 15
#define WORD_DIGITS 18
/* Days either side of 1970 that timestamp(ns) holds in any zone. */
#define NANOS_DAYS 106749

/* What a column's evidence already covers, and the last date that was read. */
typedef struct known {
    cf_type type;
    cf_evidence evidence;
    size_t whole; /* the most digits before the point that an exact number may have */
    char point;
    uint64_t date_head;
    uint16_t date_tail;
    int64_t days;
} known;

typedef bool parse_fn(known *k, const char *text, size_t len, void *value);

/* The value of the first 1 to 8 bytes of a word. Sets bits of *bad unless they are digits. */
CF_INLINE uint64_t digits_in(uint64_t word, size_t count, uint64_t *bad)
{
    word = (word ^ CF_ZERO_DIGITS) << (64 - 8 * count);
    *bad |= cf_nondigits(word);
    return cf_value_of_eight(word);
}

/* Appends up to 19 digits to a value. */
CF_INLINE uint64_t add_digits(uint64_t value, const char *text, size_t count, uint64_t *bad)
{
    for (; count > 8; count -= 8, text += 8)
        value = value * CF_E8 + digits_in(cf_get_word(text), 8, bad);
    return value * cf_power_of_ten((unsigned)count) + digits_in(cf_get_word(text), count, bad);
}

/* The digits either side of a point, as one integer. */
CF_INLINE uint64_t join_digits(const char *text, size_t whole, size_t places, uint64_t *bad)
{
    if (whole + places > 8)
        return add_digits(add_digits(0, text, whole, bad), text + whole + 1, places, bad);
    uint64_t after = UINT64_MAX << 8 * whole;
    return digits_in((cf_get_word(text) & ~after) | (cf_get_word(text + 1) & after), whole + places,
                     bad);
}

/* Whether so many digits before the point are known to fit. A zero there must stand alone, and
 * counts as none. */
CF_INLINE bool is_known_whole(const known *k, const char *text, size_t whole)
{
    return whole - 1 < (text[0] == '0' ? 1 : k->whole);
}

CF_INLINE bool parse_integer(known *k, const char *text, size_t len, void *value)
{
    size_t sign = text[0] == '-', whole = len - sign;
    uint64_t bad = 0;

    text += sign;
    if (!is_known_whole(k, text, whole))
        return false;
    uint64_t digits =
        whole <= 8 ? digits_in(cf_get_word(text), whole, &bad) : add_digits(0, text, whole, &bad);
    *(uint64_t *)value = (digits ^ -sign) + sign;
    return !bad;
}

CF_INLINE bool parse_decimal(known *k, const char *text, size_t len, void *value)
{
    size_t sign = text[0] == '-', places = k->type.scale, whole = len - sign - places - 1;
    uint64_t bad = 0;

    text += sign;
    if (!is_known_whole(k, text, whole) || text[whole] != k->point)
        return false;
    *(cf_i128 *)value = (int64_t)((join_digits(text, whole, places, &bad) ^ -sign) + sign);
    return !bad;
}

/* At most 8. */
CF_INLINE size_t leading_digits(const char *text)
{
    uint64_t stops = cf_nondigits(cf_get_word(text) ^ CF_ZERO_DIGITS);

    return stops ? (size_t)__builtin_ctzll(stops) / 8 : 8;
}

CF_INLINE bool parse_double(known *k, const char *text, size_t len, void *value)
{
    size_t sign = text[0] == '-';
    size_t whole = leading_digits(text + sign);
    uint64_t bad = 0;

    if (whole == 8)
        whole += leading_digits(text + sign + 8);
    whole = CF_MIN(whole, len - sign);
    size_t places = len - sign - whole;

    text += sign;
    if (!is_known_whole(k, text, whole))
        return false;
    if (places && (text[whole] != k->point || --places == 0))
        return false;
    if (whole + places > WORD_DIGITS + 1 || !(k->evidence.scales >> places & 1))
        return false;
    uint64_t digits =
        places ? join_digits(text, whole, places, &bad) : add_digits(0, text, whole, &bad);
    cf_number number = {.digits = digits,
                        .scale = (int32_t)places,
                        .precision = cf_digits_count(digits),
                        .negative = sign};
    return !bad && cf_number_to_double(&number, value);
}

CF_INLINE bool parse_bool(known *k, const char *text, size_t len, void *value)
{
    uint64_t word = (cf_get_word(text) | 0x2020202020202020) << (64 - 8 * len) % 64;
    bool truth = word == cf_get_word("\0\0\0\0true");

    (void)k;
    *(uint8_t *)value = truth;
    return (truth & (len == 4)) | ((word == cf_get_word("\0\0\0false")) & (len == 5));
}

/* Neighbouring rows often share a date. */
CF_INLINE bool find_days(known *k, const char *text)
{
    cf_moment moment;
    uint16_t tail;

    memcpy(&tail, text + 8, sizeof tail);
    if (cf_get_word(text) == k->date_head && tail == k->date_tail)
        return true;
    if (cf_moment_date(text, 10, &moment) != 10 || moment.days < -NANOS_DAYS ||
        moment.days > NANOS_DAYS)
        return false;
    k->date_head = cf_get_word(text);
    k->date_tail = tail;
    k->days = moment.days;
    return true;
}

CF_INLINE bool parse_date(known *k, const char *text, size_t len, void *value)
{
    if (len != 10 || !find_days(k, text))
        return false;
    *(int32_t *)value = (int32_t)k->days;
    return true;
}

/* The seconds of 12:34:56, or -1. */
CF_INLINE int64_t seconds_of(const char *text)
{
    uint64_t word = cf_get_word(text) ^ cf_get_word("00:00:00"), pairs = word * 10 + (word >> 8);
    uint64_t hour = pairs & 0xff, minute = pairs >> 24 & 0xff, second = pairs >> 48 & 0xff;

    if (cf_nondigits(word) || (word & 0x0000ff0000ff0000) || hour > 23 || minute > 59 ||
        second > 59)
        return -1;
    return (int64_t)(hour * 3600 + minute * 60 + second);
}

CF_INLINE bool parse_moment(known *k, const char *text, size_t len, void *value)
{
    cf_moment moment;

    return len > 7 && cf_moment_scan(text, len, &moment) &&
           (moment.has_time && !moment.far && moment.scale <= k->evidence.ticks) &&
           (moment.days >= -NANOS_DAYS && moment.days <= NANOS_DAYS) &&
           cf_moment_store(&moment, k->type, value) == 0;
}

CF_INLINE bool parse_stamp(known *k, const char *text, size_t len, void *value)
{
    if (len != 19)
        return parse_moment(k, text, len, value);
    int64_t seconds = seconds_of(text + 11);
    if (seconds < 0 || (text[10] != ' ' && text[10] != 'T') || !find_days(k, text))
        return false;
    *(int64_t *)value =
        (k->days * CF_DAY_SECONDS + seconds) * (int64_t)cf_power_of_ten(k->type.scale);
    return true;
}

CF_INLINE uint32_t run(cf_conversion *c, size_t column, uint32_t row, uint32_t end, known k,
                       parse_fn *parse, size_t width)
{
    /* Copies, which the stores below cannot change. */
    const cf_grid grid = c->grid;
    const bool careful = c->options->null_count, quoted = !(k.evidence.traits & CF_IS_BARE);
    const bool empty_is_null = grid.syntax.escapes != CF_BACKSLASHED;
    cf_vector *out = &c->batch.columns[column];
    uint8_t *values = out->values;

    for (; row < end; row++) {
        cf_cell cell = cf_grid_raw(&grid, row, column);
        if (cell.len == 0) {
            if (!empty_is_null)
                break;
            memset(values + row * width, 0, width);
            cf_convert_set_null(out, row);
            continue;
        }
        if (quoted) {
            if (cell.len < 3 || cell.text[0] != grid.syntax.quote)
                break;
            cell.text++;
            cell.len -= 2;
        }
        if ((careful && cf_convert_is_null(c->options, cell)) ||
            !parse(&k, cell.text, cell.len, values + row * width))
            break;
    }
    return row;
}

/* A whole tile goes to the vector units first, and the plain loop takes what they leave. */
CF_INLINE uint32_t run_exact(cf_conversion *c, size_t column, uint32_t row, uint32_t end, known k,
                             parse_fn *parse, size_t width)
{
    cf_short_numbers form = {k.whole, k.type.scale, k.point, width == 16};
    uint8_t *values = c->batch.columns[column].values, left[CF_TILE_ROWS];
    const uint8_t *next = left;

    if (end - row != CF_TILE_ROWS || c->options->null_count || !(k.evidence.traits & CF_IS_BARE) ||
        !cf_short_numbers_read(&c->grid, column, row, form, values + row * width, left))
        return run(c, column, row, end, k, parse, width);
    while ((next = memchr(next, 1, (size_t)(left + CF_TILE_ROWS - next)))) {
        uint32_t one = row + (uint32_t)(next++ - left);
        if (run(c, column, one, one + 1, k, parse, width) == one)
            return one;
    }
    return end;
}

/* A number of no more digits fits a word, and says nothing new about doubles. */
static size_t sure_digits(uint32_t traits)
{
    return traits & CF_NO_DOUBLE ? WORD_DIGITS : DOUBLE_DIGITS;
}

/* Finds the decimal mark that is beyond doubt, and the digits that are known to fit. */
static void know_numbers(const cf_column *column, known *k)
{
    uint32_t traits = column->evidence.traits & ~column->plan.barred;
    size_t digits = sure_digits(traits), places = k->type.scale;

    if ((traits & CF_SURE_POINT) && (traits & CF_HAS_POINT))
        k->point = '.';
    if ((traits & CF_SURE_COMMA) && (traits & CF_HAS_COMMA))
        k->point = ',';
    if (k->type.kind == CF_DECIMAL)
        digits = CF_MIN(digits, k->type.precision);
    k->whole = places < digits ? CF_MIN(k->evidence.whole, digits - places) : 0;
}

static uint32_t run_numbers(cf_conversion *c, size_t at, uint32_t row, uint32_t end, known k)
{
    const cf_column *column = &c->columns[at];
    uint32_t traits = k.evidence.traits;

    if (c->grid.syntax.escapes == CF_VERBATIM && !(traits & CF_IS_BARE))
        return row;
    know_numbers(column, &k);
    if (k.type.kind == CF_INT64 && (k.evidence.scales & 1))
        return run_exact(c, at, row, end, k, parse_integer, 8);
    if (!k.point)
        return row;
    if (k.type.kind == CF_DECIMAL && k.type.scale && k.type.scale <= sure_digits(traits) &&
        (k.evidence.scales >> k.type.scale & 1))
        return run_exact(c, at, row, end, k, parse_decimal, 16);
    return k.type.kind == CF_FLOAT64 ? run(c, at, row, end, k, parse_double, 8) : row;
}

uint32_t cf_fast_path_values(cf_conversion *c, size_t at, uint32_t row, uint32_t end)
{
    const cf_column *column = &c->columns[at];
    known k = {column->plan.type, column->evidence, .date_head = cf_get_word("1970-01-01"),
               .date_tail = '0' | '1' << 8};
    uint32_t traits = k.evidence.traits;

    if (cf_type_is_number(k.type))
        return run_numbers(c, at, row, end, k);
    if (k.type.kind == CF_BOOL && (traits & CF_IS_BOOL))
        return run(c, at, row, end, k, parse_bool, 1);
    if (k.type.kind == CF_DATE && k.type.scale == 0 && (traits & CF_IS_DATE))
        return run(c, at, row, end, k, parse_date, 4);
    if (k.type.kind == CF_TIMESTAMP && (traits & CF_IS_STAMP))
        return run(c, at, row, end, k, parse_stamp, 8);
    if ((k.type.kind == CF_TIMESTAMPTZ && (traits & CF_IS_ZONED)) ||
        (k.type.kind == CF_TIME && k.type.scale > 3 && (traits & CF_IS_CLOCK)))
        return run(c, at, row, end, k, parse_moment, 8);
    return row;
}

void cf_fast_path_strings(cf_conversion *c, size_t column, uint32_t row, uint32_t end)
{
    const cf_grid grid = c->grid;
    const bool backslashed = grid.syntax.escapes == CF_BACKSLASHED;
    cf_vector *out = &c->batch.columns[column];
    uint8_t *validity = out->validity;
    uint32_t nulls = 0;
    int32_t *offsets = out->offsets;
    char *values = out->values, *to = values + offsets[row];

    for (; row < end; row++) {
        cf_cell cell = cf_grid_raw(&grid, row, column);
        if (backslashed || ((cell.len != 0) & (cell.text[0] == grid.syntax.quote)))
            cell = cf_cell_decode(cell, &grid.syntax, to);
        else
            cell.null = cell.len == 0;
        /* Both buffers have slack, and a copy of fixed size needs no branches. */
        if (cell.text != to && cell.len <= CF_SLACK)
            memcpy(to, cell.text, CF_SLACK);
        else if (cell.text != to)
            memcpy(to, cell.text, cell.len);
        validity[row / 8] &= (uint8_t) ~(cell.null << row % 8);
        nulls += cell.null;
        to += cell.len;
        offsets[row + 1] = (int32_t)(to - values);
    }
    out->nulls += nulls;
}
