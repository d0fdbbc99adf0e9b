/* One walk over a cell both writes its JSON and measures it, so that the two cannot disagree. */
#include <errno.h>

#include "codec/core/half.h"
#include "codec/nested/arrow_size.h"
#include "codec/nested/cell.h"
#include "codec/nested/json.h"
#include "codec/text/text_parts.h"

#define RUN_ITEMS 256
#define NULL_BYTES 4

typedef struct sink {
    cf_buf *out; /* NULL to measure */
    uint64_t len, quotes, backslashes;
    bool commas;
    uint64_t leaves, leaf_bytes, gaps;
} sink;

/* For text with no quote or backslash. */
CF_INLINE void put(sink *to, const void *text, size_t len)
{
    cf_buf *out = to->out;

    to->len += len;
    if (out && (out->cap - out->len >= len || cf_buf_reserve(out, len) == 0)) {
        memcpy(out->data + out->len, text, len);
        out->len += len;
    }
}

CF_INLINE void put_comma(sink *to)
{
    put(to, ",", 1);
    to->commas = true;
}

static void put_string(sink *to, const uint8_t *text, size_t len)
{
    char escape[8];
    size_t done = 0;

    put(to, "\"", 1);
    for (size_t i = 0; i < len; i++) {
        uint8_t c = text[i];
        to->commas |= c == ',';
        if (c >= 0x20 && c != '"' && c != '\\')
            continue;
        put(to, text + done, i - done);
        put(to, escape, (size_t)(cf_text_put_escape(escape, c) - escape));
        to->quotes += c == '"';
        to->backslashes += 1 + (c == '\\');
        done = i + 1;
    }
    put(to, text + done, len - done);
    put(to, "\"", 1);
    to->quotes += 2;
}

static void put_binary(sink *to, const uint8_t *bytes, size_t len)
{
    static const char digits[] = "0123456789abcdef";

    put(to, "\"\\\\x", 4);
    for (size_t i = 0; i < len; i++)
        put(to, (char[]){digits[bytes[i] >> 4], digits[bytes[i] & 15]}, 2);
    put(to, "\"", 1);
    to->quotes += 2;
    to->backslashes += 2;
}

/* At most RUN_ITEMS values of a fixed width, with commas between. They are copied to align them. */
static void put_fixed(sink *to, cf_type type, const uint8_t *values, const uint8_t *validity,
                      uint32_t count)
{
    cf_i128 aligned[RUN_ITEMS + CF_SLACK / sizeof(cf_i128)];
    cf_vector run = {cf_type_as_column(type), count, 0, (uint8_t *)validity, aligned};
    cf_text_size size;

    if (type.kind != CF_FLOAT16)
        memcpy(aligned, values, count * cf_type_width(type));
    for (size_t i = 0; type.kind == CF_FLOAT16 && i < count; i++) {
        float value = cf_half_shortest((uint16_t)(values[2 * i] | values[2 * i + 1] << 8));
        memcpy((uint8_t *)aligned + i * sizeof value, &value, sizeof value);
    }
    for (uint32_t i = 0; validity && i < count; i++)
        run.nulls += !cf_bit_get(validity, i);
    if (to->out) {
        cf_text_run text = {.count = count, .dialect = CF_AS_JSON, .after = ','};
        to->out->len -= cf_text_format(&run, &text, to->out) == 0;
        return;
    }
    cf_text_measure(&run, &size);
    to->len += size.as[CF_AS_JSON] + (uint64_t)run.nulls * NULL_BYTES + count - 1;
    to->quotes += size.as[CF_AS_JSON] - size.as[CF_AS_COLUMN];
    to->commas |= count > 1;
    to->leaves += size.values;
    to->gaps += run.nulls;
}

static void put_cell(sink *to, cf_type type, const uint8_t *bytes, size_t len, bool as_pair);

static void put_item(sink *to, cf_type type, const uint8_t *item, size_t len, bool as_pair)
{
    if (!item) {
        put(to, "null", NULL_BYTES);
        to->gaps++;
    } else if (type.nested) {
        put_cell(to, type, item, len, as_pair);
    } else if (cf_type_width(type)) {
        put_fixed(to, type, item, NULL, 1);
    } else {
        (type.kind == CF_BINARY ? put_binary : put_string)(to, item, len);
        to->leaves++;
        to->leaf_bytes += len;
    }
}

static void put_run(sink *to, cf_type type, const cf_cell *cell)
{
    for (uint32_t first = 0; first < cell->count; first += RUN_ITEMS) {
        if (first)
            put_comma(to);
        put_fixed(to, type, cell->rest.at + (size_t)first * cell->width,
                  cell->validity ? cell->validity + first / 8 : NULL,
                  CF_MIN(cell->count - first, RUN_ITEMS));
    }
}

/* A map's entry is a struct, but is written as a pair. */
static void put_cell(sink *to, cf_type type, const uint8_t *bytes, size_t len, bool as_pair)
{
    cf_cell cell = cf_cell_open(type, bytes, len);
    bool is_struct = type.kind == CF_STRUCT, is_object = is_struct && !as_pair;

    put(to, is_object ? "{" : "[", 1);
    if (cell.width)
        put_run(to, cf_type_item(type), &cell);
    while (!cell.width && cf_cell_next(&cell, &bytes, &len)) {
        const cf_child *child = &type.nested->children[is_struct ? cell.index - 1 : 0];
        if (cell.index > 1)
            put_comma(to);
        if (is_object) {
            put_string(to, (const uint8_t *)child->name, strlen(child->name));
            put(to, ":", 1);
        }
        put_item(to, child->type, bytes, len, type.kind == CF_MAP);
    }
    to->gaps += !is_struct && cell.count == 0 && cell.index == 0;
    put(to, is_object ? "}" : "]", 1);
}

static void put_row(sink *to, const cf_vector *values, uint32_t row)
{
    size_t len;
    const uint8_t *bytes = cf_vector_at(values, row, &len);

    put_cell(to, values->type, bytes, len, false);
}

void cf_nested_measure(const cf_vector *values, cf_text_size *out)
{
    out->bytes = cf_nested_bytes(values, 0, values->count);
    for (uint32_t row = 0; row < values->count; row++) {
        sink size = {0};
        if (cf_vector_is_null(values, row))
            continue;
        put_row(&size, values, row);
        out->leaf_values += size.leaves;
        out->leaf_bytes += size.leaf_bytes;
        out->leaf_gaps += size.gaps;
        out->as[CF_AS_COLUMN] += size.len;
        out->as[CF_AS_JSON] += size.len;
        out->as[CF_AS_ROWS] += size.len + size.backslashes;
        out->as[CF_AS_CSV] += size.len + size.quotes + (size.quotes || size.commas ? 2 : 0);
        out->as[CF_AS_TSV] += size.len + size.quotes + (size.quotes ? 2 : 0);
    }
}

/* Quotes or escapes the JSON that `out` ends with, as a string. */
static int escape(size_t start, cf_dialect dialect, cf_vector *copy, cf_buf *out)
{
    cf_vector_reset(copy, (cf_type){.kind = CF_STRING});
    int rc = cf_vector_push(copy, out->data + start, out->len - start);

    out->len = start;
    if (rc == 0)
        rc = cf_text_format(copy, &(cf_text_run){.count = 1, .dialect = dialect}, out);
    out->len -= rc == 0;
    return rc;
}

int cf_nested_format(const cf_vector *values, const cf_text_run *run, cf_buf *out)
{
    bool bare = run->dialect == CF_AS_COLUMN || run->dialect == CF_AS_JSON;
    const char *null = cf_text_null_of(values->type, run->dialect);
    cf_vector copy = {0};
    sink to = {.out = out};
    int rc = cf_buf_reserve(out, 1);

    for (uint32_t i = 0; rc == 0 && i < run->count; i++) {
        size_t start = out->len;
        if (cf_vector_is_null(values, run->first + i)) {
            put(&to, null, strlen(null));
        } else {
            put_row(&to, values, run->first + i);
            rc = bare || out->failed ? 0 : escape(start, run->dialect, &copy, out);
        }
        put(&to, &run->after, 1);
        if (run->ends)
            run->ends[i] = out->len;
    }
    cf_vector_free(&copy);
    return out->failed ? -ENOMEM : rc;
}
