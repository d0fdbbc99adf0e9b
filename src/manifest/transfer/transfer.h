/* What only a copy between stores asks of the manifest. */
#ifndef CF_MANIFEST_TRANSFER_H
#define CF_MANIFEST_TRANSFER_H
#include "src/manifest/manifest.h"

/* Until cf_manifest_rollback, this thread's reads see one state of the manifest. It takes no lock
 * that a writer would wait for. */
int cf_manifest_begin_reading(cf_manifest *manifest, cf_error *err);

/* The highest column id that a dataset has given out. */
int cf_last_column_get(cf_manifest *manifest, int64_t dataset, uint32_t *out, cf_error *err);
/* Makes it at least `id`. */
int cf_last_column_raise(cf_manifest *manifest, int64_t dataset, uint32_t id, cf_error *err);
#endif
