/* Parses the input as every type. What is taken must print at its measured length and parse back
 * the same, and a float must be the one that the C library reads. */
#include <math.h>
#include <stdlib.h>

#include "codec/text/parse.h"
#include "codec/text/text.h"
#include "tests/fuzz/require.h"
#include "tests/support/typed.h"

static void check_text(const cf_vector *value)
{
    cf_vector back = {.type = value->type};
    cf_buf text = {0};
    cf_text_size size;

    require(cf_text_value(value, 0, &text) == 0);
    require(cf_parse_value((const char *)text.data, text.len, &back) == 0);
    require(test_typed_equal(value, &back));
    cf_text_measure(value, &size);
    for (cf_dialect dialect = 0; dialect < CF_DIALECTS; dialect++) {
        cf_buf_free(&text);
        require(cf_text_format(value, &(cf_text_run){.count = 1, .dialect = dialect}, &text) == 0);
        require(text.len == size.as[dialect] + 1);
    }
    cf_buf_free(&text);
    cf_vector_free(&back);
}

static void check_float(const char *text, size_t len, cf_type type, const cf_vector *exact)
{
    bool single = type.kind == CF_FLOAT32;
    double rounded;

    if (cf_parse_rounded(text, len, type, &rounded) < 0 || isnan(rounded))
        return;
    char *copy = strndup(text, len);
    require(copy && rounded == (single ? strtof(copy, NULL) : strtod(copy, NULL)));
    if (exact->count)
        require(rounded == (single ? *(float *)exact->values : *(double *)exact->values));
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    char *name = strndup(text, size);
    cf_vector value = {0};
    cf_type type;

    require(name && (cf_type_parse(name, &type) < 0 || cf_type_is_valid(type)));
    for (size_t i = 0; i < test_type_count; i++) {
        cf_vector_reset(&value, test_type(test_type_names[i]));
        if (cf_parse_value(text, size, &value) == 0)
            check_text(&value);
        if (cf_type_is_float(value.type))
            check_float(text, size, value.type, &value);
    }
    cf_vector_free(&value);
    free(name);
    return 0;
}
