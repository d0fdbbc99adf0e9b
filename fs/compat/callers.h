/* The processes that change things through the mount, and the names that each has vacated.
 *
 * Vim, Emacs, mv, install, tar and git replace a file by removing or renaming it and then making it
 * again. A column then regains its place and type, and a blob its row. What a process vacated is
 * kept for as long as the process lives. Processes that the daemon cannot see count as one. */
#ifndef CF_FS_CALLERS_H
#define CF_FS_CALLERS_H
#include "fs/tree/state.h"
#include "src/dataset/files/files.h"

int cf_callers_start(cf_fs *fs);
void cf_callers_end(cf_fs *fs);

/* Who made the request. It must precede any use of the process's formers. */
cf_caller cf_caller_of(cf_request *request);

/* What a name was, before a process removed it or renamed it away. */
typedef struct cf_former {
    cf_former_row row;
    cf_field field; /* of id 0 for a blob */
    size_t position;
    int64_t dataset;      /* its id */
    int64_t removed_from; /* the last version with the column, if no copy of it was left; else 0 */
} cf_former;

/* Keys are those of cf_node_key. */
void cf_former_add(cf_fs *fs, pid_t process, uint64_t key, const cf_former *former);
/* Zeroes `out` if there is none. */
bool cf_former_find(cf_fs *fs, pid_t process, uint64_t key, cf_former *out);
/* Whether the request looks up a name that its process removed, in order to create it with O_EXCL,
 * as mv, install and tar do. The kernel would refuse that if it found the `path` that files keep.
 */
bool cf_former_is_being_remade(cf_request *request, uint64_t key);

/* cp and mv fill a new dataset in the order of the source's inodes. If the files come first, these
 * make a `path` of their own, which must not stand in the way of the copied one. This notes the key
 * of a dataset that the request made, or 0 once its process creates `path`. */
void cf_caller_fills(cf_request *request, uint64_t dataset);
/* Whether the request looks up `path` in such a dataset, in order to create it. */
bool cf_caller_brings_path(cf_request *request, uint64_t dataset);
#endif
