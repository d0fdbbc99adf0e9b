/* When a store of format 1 may be migrated: only while no program of that format has it open,
 * since those check the format once, when they open it. For the files of src/store alone. */
#ifndef CF_STORE_UPGRADE_H
#define CF_STORE_UPGRADE_H
#include "src/store/store.h"

/* Tells this handle from those of format 1, for as long as it is open. */
void cf_upgrade_mark(cf_store *store);
/* Migrates the store if it is of format 1. The caller holds the write lock. */
int cf_upgrade(cf_store *store, int lock, cf_error *err);
#endif
