/* The parts of a history's bytes, for this folder alone. Writing leaves a failure in the buffer,
 * and reading leaves one in the cursor. */
#ifndef CF_DATASET_RECORDS_H
#define CF_DATASET_RECORDS_H
#include <errno.h>

#include "src/dataset/copy/history.h"
#include "src/manifest/lineage.h"
#include "src/manifest/packed/history.h"

/* Locks have room for no higher number. */
#define CF_HISTORY_NUMBER_MAX ((INT64_C(1) << 36) - 1)

typedef struct cf_history_sections {
    int64_t since;
    cf_uid since_uid;
    uint32_t last_column;
    cf_bytes versions, vacuumed, content, items[CF_ITEM_KINDS];
} cf_history_sections;

typedef struct cf_history_version {
    cf_version version;
    cf_bytes schema; /* empty if it is that of the version before */
    cf_bytes detail, message;
} cf_history_version;

typedef struct cf_history_tag {
    char name[CF_NAME_MAX + 1];
    int64_t number;
    cf_uid uid;
} cf_history_tag;

void cf_history_put_sections(cf_buf *out, const cf_history_sections *sections);
void cf_history_get_sections(cf_bytes *in, cf_history_sections *out);
void cf_history_put_version(cf_buf *out, const cf_history_version *version);
void cf_history_get_version(cf_bytes *in, cf_history_version *out);
void cf_history_put_run(cf_buf *out, const cf_vacuumed_run *run);
void cf_history_get_run(cf_bytes *in, cf_vacuumed_run *out);
/* An item with `born` 0 only ends one that the receiver has. */
void cf_history_put_item(cf_buf *out, const cf_item_record *item);
void cf_history_get_item(cf_bytes *in, cf_item_record *out);
void cf_history_put_tag(cf_buf *out, const cf_history_tag *tag);
void cf_history_get_tag(cf_bytes *in, cf_history_tag *out);

static inline int cf_history_damaged(cf_error *err)
{
    return cf_fail(err, -EIO, "the history is damaged");
}

/* Where a history's versions go in the receiver. */
typedef struct cf_history_placement {
    int64_t dataset;
    int64_t first, last; /* those that are taken, by the history's numbers */
    int64_t shift;       /* what is added to these */
    /* Whether the items before `first` are known to be the receiver's. If not, the history is
     * whole, and the receiver's items are compared with it. */
    bool continues;
} cf_history_placement;

int cf_history_apply_items(cf_manifest *manifest, cf_item_kind kind, cf_bytes items,
                           const cf_history_placement *placement, cf_error *err);
int cf_history_apply_tags(cf_manifest *manifest, int64_t dataset, cf_history_import *import,
                          cf_error *err);
#endif
