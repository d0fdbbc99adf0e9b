/* The version that a scratch file was made from. sed -i, perl -i and `> t.csv.tmp; mv` copy a file
 * aside and rename the copy over it, which must not undo what others changed meanwhile. */
#ifndef CF_FS_BASIS_H
#define CF_FS_BASIS_H
#include "fs/compat/scratch_store.h"
#include "src/table/layout/snapshot.h"

/* The version whose rows a column that is opened now must match. It is 0, for any, in a dataset of
 * no columns, so that one program can write the first few side by side. */
int64_t cf_basis_now(const cf_snapshot *snapshot);

/* Notes a version of the dataset that a file lies in or was copied from, or for 0 its newest. A
 * file of the root may become any table, so the newest version of every other dataset is noted too.
 */
int cf_basis_note(const cf_scratch_store *scratch, const char *name, const char *dataset,
                  int64_t version);
/* The version noted for the dataset with this id, or 0. */
int64_t cf_basis_of(const cf_scratch_store *scratch, const char *name, int64_t dataset);
/* The file was renamed; or removed, if `to` is NULL. */
void cf_basis_move(const cf_scratch_store *scratch, const char *from, const char *to);
void cf_bases_end(cf_fs *fs);
#endif
