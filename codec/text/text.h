/* Values as text. Stored text lengths depend on these rules, so they are part of the format. */
#ifndef CF_TEXT_H
#define CF_TEXT_H
#include <string.h>

#include "codec/core/vector.h"

typedef enum cf_dialect {
    CF_AS_COLUMN, /* A nested value is bare JSON here, and so is its null. */
    CF_AS_CSV,
    CF_AS_TSV,
    CF_AS_JSON,
    CF_AS_ROWS, /* as a column, but a nested value is escaped as a string is */
    CF_DIALECTS
} cf_dialect;

/* What some values take. Nulls and separators are not counted, so sizes simply add up. */
typedef struct cf_text_size {
    uint64_t values; /* how many are not null */
    /* Of strings and binaries as they lie in memory. Of nested values, the most that their children
     * take in Arrow's buffers. 0 for other types. */
    uint64_t bytes;
    uint64_t as[CF_DIALECTS]; /* quoted and escaped */
    /* Of nested values alone, from which the size of their Parquet pages follows: */
    uint64_t leaf_values,
        leaf_bytes;     /* the leaves that are not null, and the bytes of their strings */
    uint64_t leaf_gaps; /* the items that are null, and the lists that are empty */
} cf_text_size;

void cf_text_size_add(cf_text_size *sum, const cf_text_size *more);
void cf_text_measure(const cf_vector *values, cf_text_size *out);
/* Appends one value's canonical text, unescaped. The row is not null. */
int cf_text_value(const cf_vector *values, uint32_t row, cf_buf *out);

/* How a dialect spells null. */
const char *cf_text_null(cf_dialect dialect);
/* The same for a given type. */
const char *cf_text_null_of(cf_type type, cf_dialect dialect);

/* A range of rows to format, and the byte that follows each one's text. */
typedef struct cf_text_run {
    uint32_t first, count;
    cf_dialect dialect;
    char after;
    size_t *ends; /* if not NULL, takes the buffer's length after each row */
} cf_text_run;

/* Appends the rows, nulls too, quoted and escaped. Returns 0 or -ENOMEM, as the next one does. */
int cf_text_format(const cf_vector *values, const cf_text_run *run, cf_buf *out);
/* Appends one string, quoted and escaped. */
int cf_text_string(const void *text, size_t len, cf_dialect dialect, cf_buf *out);

/* Copies up to CF_SLACK bytes too many, since a length known in advance is far quicker. */
static inline char *cf_text_copy(char *to, const void *from, size_t len)
{
    if (len <= CF_SLACK / 2)
        memcpy(to, from, CF_SLACK / 2);
    else if (len <= CF_SLACK)
        memcpy(to, from, CF_SLACK);
    else
        memcpy(to, from, len);
    return to + len;
}
#endif
