/* Turning format 1 into format 2, for the files of src/manifest alone. */
#ifndef CF_MANIFEST_MIGRATE_H
#define CF_MANIFEST_MIGRATE_H
#include "src/manifest/manifest.h"

/* Fills the empty tables of `fresh`, in its open transaction, from a manifest of format 1 that is
 * attached as `old`. The same `old` always gives the same result, ids included. */
int cf_migrate_tables(cf_manifest *fresh, cf_error *err);
#endif
