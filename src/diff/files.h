/* What a diff knows of blob columns: which paths changed, and a hash for each file. */
#ifndef CF_DIFF_FILES_H
#define CF_DIFF_FILES_H
#include "src/diff/blocks.h"

/* Adds the cf_diff_path_hash of each path whose file may differ. It reads no content. */
int cf_diff_changed_paths(const cf_diff_columns *columns, cf_idset *out, cf_error *err);
/* Gives the block's rows their files' hashes. `path` is the position of that column. */
int cf_diff_hash_files(const cf_diff_columns *columns, size_t path, const cf_diff_block *block,
                       cf_error *err);
#endif
