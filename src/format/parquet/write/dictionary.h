/* The dictionary of a chunk that is being written: its distinct values, in the PLAIN encoding. */
#ifndef CF_PARQUET_WRITE_DICTIONARY_H
#define CF_PARQUET_WRITE_DICTIONARY_H
#include "codec/core/buf.h"

/* Zeroed, it is empty. */
typedef struct cf_parquet_dictionary {
    cf_buf page;
    uint32_t count;
    bool closed; /* it stopped paying, and takes no more */
    struct cf_parquet_slot *slots;
} cf_parquet_dictionary;

/* Replaces `indices` with a uint32_t for each of a page's PLAIN values, which have `width` bytes,
 * or else their length before them. Returns 1; 0 if the page is better left as it is; or -ENOMEM.
 */
int cf_parquet_dictionary_index(cf_parquet_dictionary *dictionary, const cf_buf *plain,
                                size_t count, size_t width, cf_buf *indices);
void cf_parquet_dictionary_clear(cf_parquet_dictionary *dictionary); /* Keeps the memory. */
void cf_parquet_dictionary_free(cf_parquet_dictionary *dictionary);
#endif
