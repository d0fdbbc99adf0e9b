/* Immutable things that are kept once, for the life of the process, so that whatever points to them
 * can be copied by value: nested types, and Arrow's metadata. Any thread may call these. */
#ifndef CF_INTERN_H
#define CF_INTERN_H
#include "codec/core/buf.h"

/* What is kept under a key, or NULL. */
const void *cf_intern_find(const void *key, size_t len);
/* Keeps `thing`, which holds the key's bytes, and returns it. If another thread came first, returns
 * what that one kept. NULL without memory. */
const void *cf_intern_keep(const void *key, size_t len, const void *thing);

/* Keys and values. Equal metadata has one address, and empty metadata is NULL. */
typedef struct cf_metadata cf_metadata;

/* From cf_buf_sized of each key and then its value. Returns 0, -ENOMEM or -EINVAL. */
int cf_metadata_make(const void *pairs, size_t len, const cf_metadata **out);
/* The same bytes, to be read with cf_bytes_sized. These accept NULL. */
cf_bytes cf_metadata_pairs(const cf_metadata *metadata);
bool cf_metadata_find(const cf_metadata *metadata, const char *key, cf_bytes *value);
size_t cf_metadata_count(const cf_metadata *metadata);
/* These return 0 or -ENOMEM. */
int cf_metadata_drop(const cf_metadata **metadata, const char *key);
/* For values that no longer have the type of their Arrow extension. */
int cf_metadata_drop_extension(const cf_metadata **metadata);
void cf_metadata_encode(const cf_metadata *metadata, cf_buf *out);
/* Leaves a failure in `in`. */
const cf_metadata *cf_metadata_decode(cf_bytes *in);
#endif
