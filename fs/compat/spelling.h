/* How a new column's lines were spelled, where inference changed that (NA to null, 1e3 to 1000).
 *
 * `sed ... > tmp; mv tmp names` must give a column of strings the very lines that were written. So
 * the differences are noted in the scratch store, with hashes of the text that they apply to. They
 * hold until the column's values change. */
#ifndef CF_FS_SPELLING_H
#define CF_FS_SPELLING_H
#include "fs/compat/scratch_store.h"
#include "src/base/spool.h"
#include "src/render/render.h"

/* `stored` is the text of the column with that id, which was inferred from `written`. */
int cf_spelling_keep(const cf_scratch_store *scratch, uint32_t column, cf_render *stored,
                     cf_spool *written);
/* Gives the text as it was written, in a new spool, or NULL if it is as it is stored. */
int cf_spelling_recall(const cf_scratch_store *scratch, uint32_t column, cf_render *stored,
                       cf_spool **out);
/* Returns whether there was anything to forget. */
bool cf_spelling_forget(const cf_scratch_store *scratch, uint32_t column);
#endif
