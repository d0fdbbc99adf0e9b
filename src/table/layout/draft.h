/* A snapshot's insides, and the drafts that transactions write, for the files of src/table. */
#ifndef CF_TABLE_DRAFT_H
#define CF_TABLE_DRAFT_H
#include <pthread.h>

#include "src/base/idset.h"
#include "src/store/datafile.h"
#include "src/table/layout/snapshot.h"

struct cf_snapshot {
    cf_store *store;
    char name[CF_NAME_MAX + 1];
    cf_version version;
    cf_schema *schema;
    _Atomic unsigned users;
    int pin;
    bool draft;
    uint32_t indexed; /* of a draft: see cf_txn_indexed */
    cf_idset touched; /* and cf_txn_touched */
    bool touched_all; /* since there was no memory to say which */
    /* A committed version shares its schema and tail through the cache. A draft owns them. */
    cf_cached *shared_schema, *shared_tail;
    pthread_mutex_t tail_lock;
    struct cf_tail *tail; /* loaded on first use */
};

/* Starts the version after `head`, with its schema: none if head->number is 0. */
int cf_draft_new(cf_store *store, const char *name, const cf_version *head, cf_snapshot **out,
                 cf_error *err);

/* Each marks what the draft does to the table. */
static inline void cf_draft_rewrites(cf_snapshot *draft)
{
    draft->version.rewritten = draft->version.number;
}

static inline void cf_draft_touches(cf_snapshot *draft, uint32_t column)
{
    draft->touched_all |= cf_idset_add(&draft->touched, column) < 0;
}

/* The column gets other values, or its values other addresses. */
static inline void cf_draft_replaces(cf_snapshot *draft, uint32_t column)
{
    cf_draft_rewrites(draft);
    cf_draft_touches(draft, column);
    if (draft->indexed == column && column)
        draft->indexed = CF_INDEX_STALE;
}

static inline void cf_draft_changes_rows(cf_snapshot *draft)
{
    draft->version.rows_changed = draft->version.number;
}

static inline bool cf_field_has_pages(const cf_field *field)
{
    return field->type.kind != CF_BLOB;
}

/* A column of the draft that has pages, or -ENOENT. */
int cf_draft_field(cf_snapshot *draft, uint32_t id, cf_field **out, cf_error *err);
#endif
