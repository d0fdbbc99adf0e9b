/* The manifest's datasets, versions and interned schemas. */
#ifndef CF_CATALOG_H
#define CF_CATALOG_H
#include "src/base/batch.h"
#include "src/base/uid.h"
#include "src/manifest/manifest.h"

/* What made a version. The numbers are part of the format. */
typedef enum cf_op {
    CF_OP_CREATE,
    CF_OP_IMPORT,
    CF_OP_APPEND,
    CF_OP_MERGE,
    CF_OP_WRITE_COLUMN,
    CF_OP_RENAME_COLUMN,
    CF_OP_DROP_COLUMN,
    CF_OP_ALTER,
    CF_OP_DELETE,
    CF_OP_WRITE_FILE, /* also a directory, a symlink, a mode or a time */
    CF_OP_RENAME_FILE,
    CF_OP_REMOVE_FILE,
    CF_OP_RENAME,
    CF_OP_DROP, /* the dataset is absent at this version */
    CF_OP_RESTORE,
    CF_OP_INDEX,
    CF_OP_COMPACT,
    CF_OP_UPDATE,
    CF_OPS
} cf_op;

/* A row's address is its position among all rows, deleted ones too. Addresses [0, sealed) lie in
 * fragments and [sealed, end) in the tail. They hold until rows are replaced or compacted. */
typedef struct cf_version {
    int64_t dataset, number;
    int64_t time; /* nanoseconds since 1970 */
    cf_op op;
    int64_t schema;
    uint64_t rows; /* not deleted */
    uint64_t fragments, sealed, end;
    uint64_t tail_bytes;
    int64_t rows_changed; /* the last version to add or remove rows */
    int64_t rewritten;    /* the last to change the table other than by appending rows */
    int64_t action;       /* shared by the versions that one action of a user made; 0 if alone */
    cf_uid uid, parent;   /* its name in every store, and that of the version before */
    bool copied;          /* to be added with the uid above; false when read back */
} cf_version;

typedef struct cf_version_entry {
    cf_version version;
    const char *detail, *message;
} cf_version_entry;

/* Callbacks return as cf_item_fn does. */
typedef int (*cf_dataset_fn)(void *context, const char *name, const cf_version *head,
                             cf_error *err);
typedef int (*cf_version_fn)(void *context, const cf_version *version, const char *detail,
                             cf_error *err);
typedef int (*cf_version_entry_fn)(void *context, const cf_version_entry *entry, cf_error *err);

/* The newest version of a name, also a dropped one. Returns 1, 0 if there is none, or -errno. */
int cf_catalog_head(cf_manifest *manifest, const char *name, cf_version *out, cf_error *err);
/* Returns 1, 0 or -errno likewise. */
int cf_catalog_version(cf_manifest *manifest, int64_t dataset, int64_t number, cf_version *out,
                       cf_error *err);
/* In order of name, dropped ones too. */
int cf_catalog_datasets(cf_manifest *manifest, cf_dataset_fn visit, void *context, cf_error *err);
/* Adds the newest cf_version of each of them to `heads`. */
int cf_catalog_heads(cf_manifest *manifest, cf_buf *heads, cf_error *err);
/* Newest first, from version `newest` down. */
int cf_catalog_versions(cf_manifest *manifest, int64_t dataset, int64_t newest, cf_version_fn visit,
                        void *context, cf_error *err);
/* The same, with their messages. */
int cf_catalog_log(cf_manifest *manifest, int64_t dataset, int64_t newest,
                   cf_version_entry_fn visit, void *context, cf_error *err);
int cf_catalog_schema(cf_manifest *manifest, int64_t id, cf_schema *out, cf_error *err);

/* Dataset and schema ids are never reused. */
int cf_catalog_add_dataset(cf_manifest *manifest, const char *name, int64_t *id, cf_error *err);
int cf_catalog_rename(cf_manifest *manifest, int64_t dataset, const char *name, cf_error *err);
int cf_catalog_next_column(cf_manifest *manifest, int64_t dataset, uint32_t *id, cf_error *err);
int cf_catalog_intern(cf_manifest *manifest, const cf_schema *schema, int64_t *id, cf_error *err);
/* Gives it a new uid, unless it is `copied`. */
int cf_catalog_add_version(cf_manifest *manifest, const cf_version *version, const char *detail,
                           cf_error *err);
/* For the version that this transaction has just added. */
int cf_catalog_set_message(cf_manifest *manifest, int64_t dataset, int64_t number,
                           const char *message, cf_error *err);
#endif
