/* The changes of type that only a user may ask for, since they read a value in another way. */
#include <errno.h>
#include <string.h>

#include "codec/text/cast.h"
#include "codec/text/parse.h"
#include "codec/text/text.h"

/* Adds the bool or date that some text spells, also in its short form. */
static int add_short_form(const char *text, size_t len, cf_vector *out)
{
    char date[] = "YYYY-MM-DD";

    if (out->type.kind == CF_BOOL && len == 1 && (*text == '0' || *text == '1'))
        return cf_vector_push(out, &(uint8_t){*text == '1'}, 1);
    if (out->type.kind != CF_DATE || len != strlen("YYYYMMDD") || memchr(text, '-', len))
        return cf_parse_value(text, len, out);
    memcpy(date, text, 4);
    memcpy(date + 5, text + 4, 2);
    memcpy(date + 8, text + 6, 2);
    return cf_parse_value(date, strlen("YYYY-MM-DD"), out);
}

static int convert_short_forms(const cf_vector *values, cf_vector *out, uint32_t *misfit)
{
    cf_buf text = {0};
    int rc = 0;

    for (uint32_t row = 0; rc == 0 && row < values->count; row++) {
        cf_buf_clear(&text);
        if (cf_vector_is_null(values, row))
            rc = cf_vector_push_nulls(out, 1);
        else if ((rc = cf_text_value(values, row, &text)) == 0)
            rc = add_short_form((const char *)text.data, text.len, out);
        if (rc < 0 && misfit)
            *misfit = row;
    }
    cf_buf_free(&text);
    return rc == -EINVAL ? -ERANGE : rc;
}

int cf_recast(const cf_vector *values, cf_type type, cf_vector *out, uint32_t *misfit)
{
    cf_type from = values->type;
    cf_vector seen = *values;

    if ((type.kind == CF_BOOL || type.kind == CF_DATE) &&
        (cf_type_is_number(from) || from.kind == CF_STRING)) {
        cf_vector_reset(out, type);
        return convert_short_forms(values, out, misfit);
    }
    if (from.kind == CF_BOOL && cf_type_is_number(type))
        seen.type.kind = CF_UINT8;
    if ((from.kind == CF_TIMESTAMP && type.kind == CF_TIMESTAMPTZ) ||
        (from.kind == CF_TIMESTAMPTZ && type.kind == CF_TIMESTAMP))
        seen.type.kind = type.kind;
    return cf_cast(&seen, type, out, misfit);
}
