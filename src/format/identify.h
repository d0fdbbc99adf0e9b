/* Tells a file's format from its first bytes. */
#ifndef CF_IDENTIFY_H
#define CF_IDENTIFY_H
#include "src/format/source.h"

typedef struct cf_packing {
    const char *title, *suffix;
    const char *magic;
    size_t magic_len;
} cf_packing;

const cf_packing *cf_packing_of(cf_compression compression); /* Not CF_PLAIN. */
/* The compression of input that starts so. */
cf_compression cf_identify_packing(const uint8_t *head, size_t len);

/* Refuses what is known not to be text, saying what to do instead. */
int cf_identify_check(const uint8_t *head, size_t len, const cf_source_options *options,
                      cf_error *err);
/* Whether the text starts as JSON records do. */
bool cf_identify_json(const uint8_t *head, size_t len);
#endif
