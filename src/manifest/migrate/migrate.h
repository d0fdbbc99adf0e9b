/* Turning format 1 into format 2, for the files of src/manifest alone.
 *
 * There is one way to read: a store of format 1 is read through a migrated copy of its manifest, in
 * memory, which is made again when the store moves on. Its first write puts that copy in the
 * manifest's place, in one transaction. Data files stay as they are. */
#ifndef CF_MANIFEST_MIGRATE_H
#define CF_MANIFEST_MIGRATE_H
#include "src/manifest/manifest.h"

/* Brings the copy up to date, or finds that the store has been migrated. The caller holds the
 * copy's mutex and defers forks. */
int cf_migrate_refresh(cf_manifest *manifest, cf_error *err);
/* SQLite's integrity check of the store's own manifest, while that is of format 1. */
int cf_migrate_check(cf_manifest *manifest, cf_error *err);

/* These fill `fresh`, in its open transaction, from a manifest of format 1 that is attached as
 * `old`. The same `old` always gives the same result, ids included. */
int cf_migrate_tables(cf_manifest *fresh, cf_error *err);
/* Marks the versions that format 1 would have undone together as one action. */
int cf_migrate_actions(cf_manifest *fresh, cf_error *err);

/* Makes the empty tables in an empty file. With no name, `folder` is that file. */
int cf_manifest_write_tables(int folder, const char *name, cf_error *err);
#endif
