#include "codec/text/reinterpret.h"

#include <stdio.h>

#include "codec/text/cast.h"
#include "codec/text/digits.h"

/* The text of the bool or date that an integer stands for. Empty, which is neither, if none. */
static int spell(cf_i128 integer, cf_type type, char *text, size_t size)
{
    if (type.kind == CF_BOOL)
        return snprintf(text, size, "%s", integer == 0 ? "false" : integer == 1 ? "true" : "");
    if (integer < 10000000 || integer > 99999999)
        return 0;
    int day = (int)integer;
    return snprintf(text, size, "%d-%02d-%02d", day / 10000, day / 100 % 100, day % 100);
}

static int read_integers(const cf_vector *values, cf_type type, cf_vector *out, uint32_t *misfit)
{
    cf_vector texts = {.type = {.kind = CF_STRING}};
    size_t width = cf_type_width(values->type);
    int rc = 0;

    for (uint32_t row = 0; rc == 0 && row < values->count; row++) {
        char text[16];
        cf_i128 integer =
            cf_integer_at(values->values, row, width, cf_type_is_unsigned(values->type));
        rc = cf_vector_is_null(values, row)
                 ? cf_vector_push_nulls(&texts, 1)
                 : cf_vector_push(&texts, text, (size_t)spell(integer, type, text, sizeof text));
    }
    if (rc == 0)
        rc = cf_cast(&texts, type, out, misfit);
    cf_vector_free(&texts);
    return rc;
}

int cf_reinterpret(const cf_vector *values, cf_type type, cf_vector *out, uint32_t *misfit)
{
    cf_vector same = *values;

    if (cf_type_is_integer(values->type) && (type.kind == CF_BOOL || type.kind == CF_DATE))
        return read_integers(values, type, out, misfit);
    if (values->type.kind == CF_TIMESTAMP && type.kind == CF_TIMESTAMPTZ)
        same.type.kind = CF_TIMESTAMPTZ;
    return cf_cast(&same, type, out, misfit);
}
