/* The version that a scratch file was made from. sed -i, perl -i and `> t.csv.tmp; mv` copy a file
 * aside and rename the copy over it, which must not undo what others changed meanwhile.
 *
 * Keys are those of cf_node_key. */
#ifndef CF_FS_BASIS_H
#define CF_FS_BASIS_H
#include "fs/tree/state.h"
#include "src/table/layout/snapshot.h"

/* The version whose rows a column that is opened now must match. It is 0, for any, in a dataset of
 * no columns, so that one program can write the first few side by side. */
int64_t cf_basis_now(const cf_snapshot *snapshot);

/* Notes the newest version of the dataset that a file lies in. A file of the root, for which
 * `dataset` is empty, may become any table, so then that of every dataset. */
int cf_basis_note(cf_request *request, uint64_t key, const char *dataset);
/* The version noted for the dataset with this id, or 0. */
int64_t cf_basis_of(cf_fs *fs, uint64_t key, int64_t dataset);
/* The file was renamed; or removed, if `to` is 0. */
void cf_basis_move(cf_fs *fs, uint64_t from, uint64_t to);
void cf_bases_end(cf_fs *fs);
#endif
