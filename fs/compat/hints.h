/* What the mount remembers about names between requests, and forgets when it ends.
 *
 * Keys are those of cf_node_key. */
#ifndef CF_FS_HINTS_H
#define CF_FS_HINTS_H
#include "fs/compat/callers.h"
#include "fs/tree/node.h"

int cf_hints_start(cf_fs *fs);
void cf_hints_end(cf_fs *fs);

/* A thread whose open was answered with ESTALE looks the name up again, and then gets a private
 * node. The intent says what kind. Threads that cannot be seen share their intents, so those for a
 * column or table are never ended: they lapse, and meanwhile every lookup gets a private node. */
typedef enum cf_intent {
    CF_INTENT_NONE,
    CF_INTENT_SAME_FILE,
    CF_INTENT_NEW_FILE /* with an inode number of its own */
} cf_intent;

/* Returns -ESTALE, or -ENOMEM. */
int cf_intent_add(cf_request *request, uint64_t key, cf_intent intent);
cf_intent cf_intent_of(cf_request *request, uint64_t key);
void cf_intent_end(cf_request *request, uint64_t key);

/* The kernel repeats, once, a rename that was answered with ESTALE. Ending a retry tells whether
 * the thread was expected to make one. */
void cf_retry_expect(cf_request *request, uint64_t key);
bool cf_retry_end(cf_request *request, uint64_t key);

/* Table files that were removed, which takes away only the name. mv, install, tar and DuckDB remove
 * a table file before they write it, and expect it to be gone. */
int cf_hidden_add(cf_request *request, uint64_t key, const char *dataset);
bool cf_hidden_has(cf_fs *fs, uint64_t key);
void cf_hidden_end(cf_fs *fs, uint64_t key);
void cf_hidden_end_dataset(cf_fs *fs, const char *dataset);
#endif
