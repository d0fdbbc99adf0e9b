/* What the mount remembers between requests, and forgets when it ends.
 *
 * Keys are those of cf_node_key. */
#ifndef CF_FS_HINTS_H
#define CF_FS_HINTS_H
#include "fs/tree/node.h"
#include "src/dataset/files.h"

int cf_hints_start(cf_fs *fs);
void cf_hints_end(cf_fs *fs);

/* A thread whose open was answered with ESTALE looks the name up again, and then gets a private
 * node. The intent says what kind. */
typedef enum cf_intent { CF_INTENT_NONE, CF_INTENT_SAME_FILE, CF_INTENT_NEW_FILE } cf_intent;

/* Returns -ESTALE, or -ENOMEM. */
int cf_intent_add(cf_request *request, uint64_t key, cf_intent intent);
cf_intent cf_intent_of(cf_request *request, uint64_t key);
void cf_intent_end(cf_request *request, uint64_t key);

/* The kernel repeats, once, a rename that was answered with ESTALE. Ending a retry tells whether
 * the thread was expected to make one. */
void cf_retry_expect(cf_request *request, uint64_t key);
bool cf_retry_end(cf_request *request, uint64_t key);

/* Table files that were removed, which takes away only the name. */
int cf_hidden_add(cf_request *request, uint64_t key, const char *dataset);
bool cf_hidden_has(cf_fs *fs, uint64_t key);
void cf_hidden_end(cf_fs *fs, uint64_t key);
void cf_hidden_end_dataset(cf_fs *fs, const char *dataset);

/* The version whose rows a scratch file's lines must match, or 0 for any. */
int cf_basis_set(cf_request *request, uint64_t key, int64_t version);
int64_t cf_basis_of(cf_fs *fs, uint64_t key);

/* What a name was, before a process removed it or renamed it away. Only the latest are kept. */
typedef struct cf_former {
    cf_field field;
    size_t position;
    cf_former_row row;
    int64_t removed_from; /* the last version with the column, if no copy of it was left; else 0 */
} cf_former;

#define CF_ANY_PROCESS (-1)

void cf_former_add(cf_fs *fs, pid_t process, uint64_t key, const cf_former *former);
/* Zeroes `out` if there is none. */
bool cf_former_find(cf_fs *fs, pid_t process, uint64_t key, cf_former *out);
void cf_former_end(cf_fs *fs, pid_t process, uint64_t key);
#endif
