/* Values as text. Stored text lengths depend on these rules, so they are part of the format. */
#ifndef CF_TEXT_H
#define CF_TEXT_H
#include "codec/vector.h"

typedef enum cf_dialect { CF_AS_COLUMN, CF_AS_CSV, CF_AS_TSV, CF_AS_JSON, CF_DIALECTS } cf_dialect;

/* What some values take. Nulls and separators are not counted, so sizes simply add up. */
typedef struct cf_text_size {
    uint64_t values;          /* how many are not null */
    uint64_t bytes;           /* of strings and binaries as they lie in memory; 0 for other types */
    uint64_t as[CF_DIALECTS]; /* quoted and escaped */
} cf_text_size;

void cf_text_measure(const cf_vector *values, cf_text_size *out);
/* Appends one value's canonical text, unescaped. The row is not null. */
int cf_text_value(const cf_vector *values, uint32_t row, cf_buf *out);
#endif
