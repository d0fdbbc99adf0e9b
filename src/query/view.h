/* A view: one version of a dataset, the rows that a chain of stages leaves, and some columns.
 *
 * A view is immutable, counted and thread-safe, and keeps its snapshot open. Opening one with only
 * predicates reads no rows; a range, a sample or a search finds its rows then. Views with the same
 * version and stages share one evaluation in the store's cache.
 * A view of a transaction's draft caches nothing, belongs to the transaction's thread, and must
 * not be used once the rows it has yet to read have changed. */
#ifndef CF_QUERY_VIEW_H
#define CF_QUERY_VIEW_H
#include "src/table/layout/snapshot.h"

typedef struct cf_view cf_view;

/* In place of a predicate, this joins the predicates on either side of it. */
#define CF_VIEW_OR ".or"
#define CF_DISTANCE_COLUMN "_distance"

/* What a stage's text holds. docs/predicates.md gives the syntax. */
typedef enum cf_view_stage_kind {
    CF_VIEW_WHERE,    /* a predicate, or CF_VIEW_OR */
    CF_VIEW_WHERE_IN, /* COLUMN=, then the lines of a column file; a predicate like any other */
    CF_VIEW_RANGE,    /* FIRST-LAST */
    CF_VIEW_SAMPLE,   /* N[,SEED] */
    CF_VIEW_NEAR,     /* COLUMN,K,PRED */
    CF_VIEW_NEAREST   /* COLUMN,K,METRIC,[X,Y,...]; the view ends with CF_DISTANCE_COLUMN */
} cf_view_stage_kind;

typedef struct cf_view_stage {
    cf_view_stage_kind kind;
    const char *text;
} cf_view_stage;

/* Zeroed, it asks for every row, and every column but the blob ones. */
typedef struct cf_view_spec {
    const char *const *where; /* CF_VIEW_WHERE stages that come before `stages` */
    size_t where_count;
    const char *const *columns; /* if not NULL, exactly these: there may be none, or repeats */
    size_t column_count;
    const cf_view_stage *stages; /* each takes the rows of the one before, and any column */
    size_t stage_count;
    bool blobs; /* without `columns`, give the blob columns too */
    /* Refuse a predicate that the stored values show to be a slip, such as city!='Oslo'. Set it
     * wherever the rows will be changed, or no note can be shown. */
    bool strict;
} cf_view_spec;

/* Cuts a list of columns at its commas, in place, with a predicate's escapes. Appends a pointer to
 * each name. Returns 0 or -ENOMEM. */
int cf_column_list_split(char *list, cf_buf *names);

/* Version 0 is the newest, and `spec` may be NULL. An unknown column, or a stage that cannot be
 * read or met, is -ENOENT. */
int cf_view_open(cf_store *store, const char *dataset, int64_t version, const cf_view_spec *spec,
                 cf_view **out, cf_error *err);
int cf_view_of(cf_snapshot *snapshot, const cf_view_spec *spec, cf_view **out, cf_error *err);
/* The same rows with other columns: any of the snapshot's, or of the view's. */
int cf_view_project(const cf_view *view, const cf_field *fields, size_t count, cf_view **out,
                    cf_error *err);
int cf_view_without_blobs(const cf_view *view, cf_view **out, cf_error *err);
cf_view *cf_view_retain(cf_view *view);
void cf_view_close(cf_view *view); /* Accepts NULL. */

cf_snapshot *cf_view_snapshot(const cf_view *view);
const cf_schema *cf_view_schema(const cf_view *view);
/* Whether it is other than all rows of stored columns, so that stored sums do not measure it. */
bool cf_view_is_filtered(const cf_view *view);
/* Bytes that only views of the same dataset, version, stages and columns share. They live as
 * long as the view, and start with no cf_cache_space. */
cf_bytes cf_view_key(const cf_view *view);

/* Appends a line for each predicate that may not mean what its writer meant. */
int cf_view_notes(cf_view *view, cf_buf *out, cf_error *err);
/* Appends the text of `.stats`, which reads every row once and is then cached. */
int cf_view_summary_text(cf_view *view, cf_buf *out, cf_error *err);

int cf_view_count(cf_view *view, uint64_t *rows, cf_error *err);
/* How many zones may hold a match, and how many there are. The tail counts as one. */
int cf_view_explain(cf_view *view, uint64_t *read, uint64_t *total, cf_error *err);
/* Whether a row of the view has this `path`, or, for a directory, one below it. The path has no
 * slash at either end. Returns 1, 0 or -errno. The first call reads the view's paths. */
int cf_view_has_path(cf_view *view, const char *path, bool directory, cf_error *err);

/* Zeroed, it is empty; filling it again reuses its memory. */
typedef struct cf_column_stats {
    uint64_t nulls;
    cf_vector range; /* the minimum, then the maximum; empty without values, or without an order */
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
