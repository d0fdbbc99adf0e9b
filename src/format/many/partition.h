/* KEY=VALUE folders, which give every row of the files below them that value. Functions return 0 or
 * -errno. */
#ifndef CF_MANY_PARTITION_H
#define CF_MANY_PARTITION_H
#include "src/format/many/listing.h"
#include "src/format/names.h"

/* Zeroed, there are none. */
typedef struct cf_partitions {
    const cf_file_listing *listing;
    cf_names keys;
    /* A field for each key. It is a number or a date only if every value is spelled as that type
     * would print it, so that 007 stays a string. */
    cf_schema schema;
} cf_partitions;

int cf_partitions_find(const cf_file_listing *listing, cf_partitions *out, cf_buf *report,
                       cf_error *err);
/* Appends to `out`, which may have any type, `rows` times the value that a file's folders give a
 * column: null if they do not name it. */
int cf_partitions_fill(const cf_partitions *partitions, size_t file, const char *column,
                       uint32_t rows, cf_vector *out, cf_error *err);
void cf_partitions_free(cf_partitions *partitions);
#endif
