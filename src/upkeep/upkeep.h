/* Upkeep of a store: compaction, vacuum and verification. Each runs beside readers and writers in
 * any process, and none changes what a version that stays reads as. */
#ifndef CF_UPKEEP_H
#define CF_UPKEEP_H
#include "src/dataset/change.h"

typedef struct cf_compaction {
    uint64_t fragments_before, fragments_after;
    uint64_t rows_purged;
    uint64_t packs_rewritten;
    int64_t version; /* the new one, or 0 if the table was compact already */
} cf_compaction;

/* Rewrites a table in full fragments without its deleted rows, and repacks the store's blobs.
 * `asked` is a change without steps, of which each attempt takes a copy. */
int cf_compact(const cf_change *asked, cf_compaction *out, cf_error *err);

#define CF_VACUUM_AGE (INT64_C(7) * 24 * 3600 * 1000000000)

/* A version stays if it is among its dataset's last `keep`, or was still the newest less than
 * `age` ago, or is tagged or open. The newest always stays, unless the dataset is dropped: then
 * `keep` does not count, and the dataset goes with its last version. */
typedef struct cf_vacuum_options {
    uint64_t keep;       /* 0 if --keep is not given */
    int64_t age;         /* nanoseconds: CF_VACUUM_AGE by default, but 0 for --keep alone */
    bool dry_run;        /* only count; works on a read-only store */
    const char *dataset; /* the only one to lose versions, or NULL for all */
} cf_vacuum_options;

typedef struct cf_vacuumed {
    uint64_t versions, datasets, files; /* removed */
    uint64_t open_versions;             /* spared because a reader has them open */
    uint64_t bytes; /* given back; a dry run estimates the part that lies in the manifest or in
                       packs */
} cf_vacuumed;

int cf_vacuum(cf_store *store, const cf_vacuum_options *options, cf_vacuumed *out, cf_error *err);

typedef struct cf_room {
    uint64_t total;   /* bytes of the store's files */
    uint64_t history; /* about how many of them `vacuum --keep 1` would give back */
} cf_room;

int cf_room_measure(cf_store *store, cf_room *out, cf_error *err);

typedef struct cf_verified {
    uint64_t datasets, versions, pages, files; /* checked */
    uint64_t faults;
} cf_verified;

/* `fault` names the dataset, version, column and path that are hurt. It is one escaped line. */
typedef void (*cf_fault_fn)(void *context, const char *fault);

/* Checks everything that any version names. Damage is reported and counted, and is no failure:
 * this fails only if the check itself cannot go on. A lazy copy is not read by others meanwhile. */
int cf_verify(cf_store *store, cf_fault_fn report, void *context, cf_verified *out, cf_error *err);
#endif
