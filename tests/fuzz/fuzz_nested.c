/* The input is the name of a nested type, a newline, and bytes that are read as JSON, as a cell and
 * as a strip of that type. Values that are taken must survive their text and their page. */
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "codec/nested/cell.h"
#include "codec/page/strips.h"
#include "codec/text/parse.h"
#include "codec/text/text.h"
#include "tests/fuzz/require.h"

#define CELL_BYTES_MAX (1 << 16)

static void check_lengths(const cf_vector *values)
{
    cf_text_size size;
    cf_buf text = {0};

    cf_text_measure(values, &size);
    for (cf_dialect dialect = 0; dialect < CF_DIALECTS; dialect++) {
        size_t nulls = values->nulls * strlen(cf_text_null_of(values->type, dialect));
        cf_buf_clear(&text);
        require(cf_text_format(values, &(cf_text_run){.count = values->count, .dialect = dialect},
                               &text) == 0);
        require(text.len == size.as[dialect] + nulls + values->count);
    }
    cf_buf_free(&text);
}

static void check_page(cf_page_coder *coder, const cf_vector *values)
{
    cf_vector back = {.type = values->type};
    cf_buf page = {0};

    require(cf_page_encode(coder, values, &page, NULL) == 0);
    require(cf_page_decode(coder, page.data, page.len, &back) == 0);
    for (uint32_t row = 0; row < values->count; row++)
        require(cf_vector_same_value(values, row, &back, row));
    cf_vector_free(&back);
    cf_buf_free(&page);
}

static void check_json(cf_page_coder *coder, cf_type type, const uint8_t *data, size_t size)
{
    cf_vector values = {.type = type};
    cf_buf text = {0}, again = {0};

    if (cf_parse_value((const char *)data, size, &values) == 0 && values.nulls == 0) {
        require(cf_cell_is_sound(type, values.values, cf_vector_bytes(&values)));
        require(cf_text_value(&values, 0, &text) == 0);
        require(cf_parse_value((const char *)text.data, text.len, &values) == 0);
        require(cf_text_value(&values, 1, &again) == 0);
        require(text.len == again.len && memcmp(text.data, again.data, text.len) == 0);
        check_lengths(&values);
        check_page(coder, &values);
    }
    cf_vector_free(&values);
    cf_buf_free(&text);
    cf_buf_free(&again);
}

static void check_strip(cf_page_coder *coder, cf_type type, const uint8_t *data, size_t size)
{
    static const uint32_t rows[] = {0, 1, 2};
    cf_strips strips = {.info.type = type,
                        .rows = CF_COUNT(rows),
                        .len = size,
                        .bytes = CELL_BYTES_MAX,
                        .checksum = (uint32_t)XXH3_64bits(data, size)};
    cf_vector values = {.type = type};

    if (cf_strip_decode(coder, &strips, data, rows, CF_COUNT(rows), &values) == 0)
        check_page(coder, &values);
    cf_vector_free(&values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static cf_page_coder *coder;
    const uint8_t *newline = memchr(data, '\n', size);
    char *name = newline ? strndup((const char *)data, (size_t)(newline - data)) : NULL;
    cf_type type;

    if (!coder)
        coder = cf_page_coder_new();
    if (name && cf_type_parse(name, &type) == 0 && type.nested) {
        size -= (size_t)(newline + 1 - data);
        check_json(coder, type, newline + 1, size);
        cf_cell_is_sound(type, newline + 1, size);
        check_strip(coder, type, newline + 1, size);
    }
    free(name);
    return 0;
}
