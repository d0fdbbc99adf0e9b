/* Room that a store sets aside, so that removing and vacuuming work on a full disk.
 *
 * The room is the file `reserve`. It is small while the disk has plenty free, and grows as it
 * fills. A write that adds data first makes it whole; one that frees data may spend it. */
#ifndef CF_RESERVE_H
#define CF_RESERVE_H
#include "src/store/store.h"

/* -ENOSPC if the room cannot be had. The caller holds the write lock, as for spending. */
int cf_reserve_keep(cf_store *store, cf_error *err);
/* Follows the recording of a data file, since a small store on a roomy disk has no reserve. */
void cf_reserve_start(cf_store *store);
/* Give the room to the filesystem, if that is nearly full. A removal leaves some for the vacuum
 * that must follow it. They return whether they did, and cf_reserve_recover is then due. */
bool cf_reserve_spend(cf_store *store);
bool cf_reserve_spend_all(cf_store *store);
/* Takes back what was not used, before another program does. */
void cf_reserve_recover(cf_store *store);
#endif
