/* Rewriting packs without the bytes that no piece uses. No content changes, so it makes no version.
 */
#ifndef CF_UPKEEP_REPACK_H
#define CF_UPKEEP_REPACK_H
#include "src/store/store.h"

/* Moves the pieces out of packs with dead bytes, removes those files, and adds them to `packs`.
 * Unless `thorough`, a large pack that is nearly all alive stays; if it is, small packs are merged
 * too. Takes the write lock only to record each new pack. A damaged payload stays where it is. */
int cf_repack(cf_store *store, bool thorough, uint64_t *packs, cf_error *err);
#endif
