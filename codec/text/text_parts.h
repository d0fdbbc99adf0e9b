/* What the files behind text.h share, so that measuring and formatting follow the same rules. */
#ifndef CF_TEXT_PARTS_H
#define CF_TEXT_PARTS_H
#include "codec/text/digits.h"
#include "codec/text/text.h"

/* Room for the text of any null or value of fixed width, with quotes and what follows it. */
#define CF_TEXT_FIXED_MAX 48

/* Whether a float takes an exponent, given how many of its digits come before the point. */
CF_INLINE bool cf_text_is_scientific(int point)
{
    return point < -3 || point > 16;
}

CF_INLINE char *cf_text_put_null(char *to, cf_dialect dialect)
{
    static const char words[2][8] = {"\\N", "null"};

    memcpy(to, words[dialect == CF_AS_JSON], sizeof words[0]);
    return to + (dialect == CF_AS_JSON                              ? 4
                 : dialect == CF_AS_COLUMN || dialect == CF_AS_ROWS ? 2
                                                                    : 0);
}

/* Writes a backslash and what stands for a special byte, as JSON does. */
char *cf_text_put_escape(char *to, uint8_t c);

/* For types laid out as offsets and bytes. Measuring finds `values` already counted. */
void cf_text_measure_bytes(const cf_vector *values, cf_text_size *out);
int cf_text_format_bytes(const cf_vector *values, const cf_text_run *run, cf_buf *out);
#endif
