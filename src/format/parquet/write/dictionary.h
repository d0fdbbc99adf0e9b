/* The dictionary of a chunk that is being written: its distinct values, in order of appearance. */
#ifndef CF_PARQUET_WRITE_DICTIONARY_H
#define CF_PARQUET_WRITE_DICTIONARY_H
#include "codec/core/vector.h"

/* Zeroed, it is empty. */
typedef struct cf_parquet_dictionary {
    cf_vector values;
    bool closed;     /* it stopped paying, and takes no more */
    uint16_t *slots; /* a hash table of positions, from 1 */
} cf_parquet_dictionary;

/* Replaces `indices` with a uint32_t for each of a page's values that is not null. Returns 1; 0 if
 * the page is better left as it is; or -ENOMEM. */
int cf_parquet_dictionary_index(cf_parquet_dictionary *dictionary, const cf_vector *values,
                                cf_buf *indices);
void cf_parquet_dictionary_clear(cf_parquet_dictionary *dictionary); /* Keeps the memory. */
void cf_parquet_dictionary_free(cf_parquet_dictionary *dictionary);
#endif
