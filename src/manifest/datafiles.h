/* What the manifest knows of data files. A file that format 1 or a distributed worker wrote has
 * no record; cf_datafile_describe covers those too. */
#ifndef CF_MANIFEST_DATAFILES_H
#define CF_MANIFEST_DATAFILES_H
#include "src/base/file_hash.h"
#include "src/manifest/manifest.h"

#define CF_ORIGIN_MAX 4096

typedef struct cf_datafile_record {
    uint64_t id, size;
    uint8_t hash[CF_FILE_HASH_BYTES];
    char origin[CF_ORIGIN_MAX]; /* the store that has it, if it need not be here; else empty */
} cf_datafile_record;

/* Returns as cf_item_fn does. */
typedef int (*cf_datafile_fn)(void *context, const cf_datafile_record *record, cf_error *err);

/* Returns 1, 0 if there is no record, or -errno. */
int cf_datafiles_find(cf_manifest *manifest, uint64_t id, cf_datafile_record *out, cf_error *err);
int cf_datafiles_scan(cf_manifest *manifest, cf_datafile_fn visit, void *context, cf_error *err);
/* Replaces an older record. */
int cf_datafiles_put(cf_manifest *manifest, const cf_datafile_record *record, cf_error *err);
int cf_datafiles_remove(cf_manifest *manifest, uint64_t id, cf_error *err);
#endif
