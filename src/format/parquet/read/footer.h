/* A Parquet file's footer. Bad content is -EINVAL, and memory follows the footer's real length. */
#ifndef CF_PARQUET_READ_FOOTER_H
#define CF_PARQUET_READ_FOOTER_H
#include "src/base/spool.h"
#include "src/format/parquet/thrift.h"

/* A SchemaElement, with either of its annotations given in the newer terms. */
typedef struct cf_parquet_element {
    cf_bytes name;
    int64_t physical; /* -1 for a group */
    int64_t length, repetition, children;
    unsigned logical;
    int64_t precision; /* a decimal's digits, or an integer's bits */
    int64_t scale;     /* the places of a decimal or of a second */
    bool is_signed, is_utc;
} cf_parquet_element;

typedef struct cf_parquet_extent {
    uint64_t offset, entries;
    uint64_t bytes; /* uncompressed, as the file claims */
    int32_t codec;
    bool encrypted, elsewhere;
} cf_parquet_extent;

/* Zeroed, it is empty. */
typedef struct cf_parquet_footer {
    cf_spool *input;
    uint64_t end; /* of the pages */
    cf_buf bytes;
    bool is_ours; /* colfs wrote it */
    cf_buf pairs; /* the metadata, as cf_metadata_make takes it */
    cf_parquet_element *elements;
    size_t element_count, leaves, groups;
    uint64_t rows;
    uint64_t *group_rows;
    cf_parquet_extent *chunks; /* group after group */
} cf_parquet_footer;

/* Waits for the end of the input. The footer must be freed even after a failure. */
int cf_parquet_footer_read(cf_spool *input, cf_parquet_footer *out, cf_error *err);
void cf_parquet_footer_free(cf_parquet_footer *footer);
/* Replaces `out` with a range of the file, which must end where the pages do, or before. */
int cf_parquet_fetch(const cf_parquet_footer *footer, uint64_t offset, uint64_t len, cf_buf *out,
                     cf_error *err);
/* Fails with -EINVAL, saying that the file is damaged, and why. */
int cf_parquet_damaged(cf_error *err, const char *why);
#endif
