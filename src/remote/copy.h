/* Copying datasets between stores, with their history and tags, while both are in use.
 *
 * Data files come first and each dataset is then one transaction, so a copy that stops anywhere
 * leaves a sound store, and the next one keeps what has arrived. A checkout of a bucket gets the
 * files only as origins; publishing it sends them. */
#ifndef CF_REMOTE_COPY_H
#define CF_REMOTE_COPY_H
#include "src/remote/files.h"

typedef struct cf_copy_spec {
    cf_store *source, *target;
    const char *from, *to; /* datasets; both NULL for the whole store */
    int64_t version;       /* only this one, or 0 for all */
    bool force;            /* a target that has gone its own way gets the newest on top */
    bool lazy;             /* data files stay where they are */
    cf_traffic *traffic;
} cf_copy_spec;

typedef struct cf_copied {
    uint64_t datasets, versions, tags, tags_moved;
    /* Of a whole store: datasets that were refused while the others were copied, and why the first
     * was. */
    uint64_t refused;
    cf_error refusal;
} cf_copied;

/* A target whose newest version is no ancestor of the source's is refused with -EEXIST. */
int cf_copy(const cf_copy_spec *spec, cf_copied *out, cf_error *err);
#endif
