/* A view: one version of a dataset, the rows that match some predicates, and some columns.
 *
 * A view is immutable, counted and thread-safe, and keeps its snapshot open. Opening one reads no
 * rows. Views with the same version and predicates share one evaluation in the store's cache.
 * A view of a transaction's draft caches nothing, belongs to the transaction's thread, and must
 * not be used once the rows it has yet to read have changed. */
#ifndef CF_QUERY_VIEW_H
#define CF_QUERY_VIEW_H
#include "src/table/layout/snapshot.h"

typedef struct cf_view cf_view;

/* Zeroed, it asks for every row, and every column but the blob ones. */
typedef struct cf_view_spec {
    const char *const *where; /* may name any column, selected or not */
    size_t where_count;
    const char *const *columns; /* if not NULL, exactly these: there may be none, or repeats */
    size_t column_count;
} cf_view_spec;

/* Version 0 is the newest, and `spec` may be NULL. An unknown column or an unreadable predicate
 * is -ENOENT. */
int cf_view_open(cf_store *store, const char *dataset, int64_t version, const cf_view_spec *spec,
                 cf_view **out, cf_error *err);
int cf_view_of(cf_snapshot *snapshot, const cf_view_spec *spec, cf_view **out, cf_error *err);
/* The same rows with other columns: any of the snapshot's. */
int cf_view_project(const cf_view *view, const cf_field *fields, size_t count, cf_view **out,
                    cf_error *err);
cf_view *cf_view_retain(cf_view *view);
void cf_view_close(cf_view *view); /* Accepts NULL. */

cf_snapshot *cf_view_snapshot(const cf_view *view);
const cf_schema *cf_view_schema(const cf_view *view);
bool cf_view_is_filtered(const cf_view *view);
/* Bytes that only views of the same dataset, version, predicates and columns share. They live as
 * long as the view, and start with no cf_cache_space. */
cf_bytes cf_view_key(const cf_view *view);

int cf_view_count(cf_view *view, uint64_t *rows, cf_error *err);
/* How many zones may hold a match, and how many there are. The tail counts as one. */
int cf_view_explain(cf_view *view, uint64_t *read, uint64_t *total, cf_error *err);
/* Whether a row of the view has this `path`, or, for a directory, one below it. The path has no
 * slash at either end. Returns 1, 0 or -errno. The first call reads the view's paths. */
int cf_view_has_path(cf_view *view, const char *path, bool directory, cf_error *err);

/* Zeroed, it is empty; filling it again reuses its memory. */
typedef struct cf_column_stats {
    uint64_t nulls;
    cf_vector range; /* the minimum, then the maximum; empty without values, or for a blob column */
    /* These describe the stored column, whatever the predicates. */
    uint64_t stored;    /* bytes */
    uint32_t encodings; /* bit n is set if a page has encoding n */
    uint64_t segments;  /* of its zonemap */
} cf_column_stats;

/* Exact figures over the view's rows, for any field of its snapshot. */
int cf_view_stats(cf_view *view, const cf_field *field, cf_column_stats *out, cf_error *err);
/* The same, but `range` may be left empty, which spares reading the zones. */
int cf_view_totals(cf_view *view, const cf_field *field, cf_column_stats *out, cf_error *err);
void cf_column_stats_free(cf_column_stats *stats);
#endif
