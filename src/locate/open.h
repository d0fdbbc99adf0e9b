/* Opens whatever a user names: a store, a mount point, an address, or a dataset in any of them. */
#ifndef CF_LOCATE_OPEN_H
#define CF_LOCATE_OPEN_H
#include "src/locate/locate.h"
#include "src/remote/copy.h"
#include "src/remote/remote.h"

/* `locate` is cf_locate, cf_locate_store or cf_locate_dataset, and `flags` are cf_store_open's. A
 * change to the store is complete once cf_remote_publish has succeeded. */
int cf_location_open(const char *path, int (*locate)(const char *, cf_location *, cf_error *),
                     unsigned flags, size_t cache_bytes, cf_location *location, cf_store **out,
                     cf_error *err);

/* Copies between two such places, and publishes. `version` is a number, a tag, a time or NULL. Of
 * `spec`, only `force`, `lazy` and `traffic` count. */
int cf_location_copy(const char *source, const char *target, const char *version, cf_copy_spec spec,
                     cf_copied *out, cf_error *err);
#endif
