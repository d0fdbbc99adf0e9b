/* A first look at a view's columns. The same view always gives the same figures. */
#ifndef CF_QUERY_SUMMARY_H
#define CF_QUERY_SUMMARY_H
#include "src/query/view.h"

#define CF_SUMMARY_COMMONEST 3

/* Zeroed, it is empty; filling it again reuses its memory. */
typedef struct cf_summary {
    cf_column_stats stats;
    uint64_t values; /* that are not null */
    uint64_t distinct;
    bool has_mean;
    double mean;
    cf_vector quartiles; /* three stored values, or none */
    cf_vector commonest; /* of those that repeat; long strings are cut */
    uint64_t counts[CF_SUMMARY_COMMONEST];
    bool estimated; /* `distinct`, the quartiles and the commonest values are estimates */
} cf_summary;

/* A blob column has only its nulls and values counted. */
int cf_view_summarize(cf_view *view, const cf_field *field, cf_summary *out, cf_error *err);
void cf_summary_free(cf_summary *summary);

/* Replaces the schema and the batch with a table of strings that has a row for each column. */
int cf_view_summary_table(cf_view *view, cf_schema *schema, cf_batch *out, cf_error *err);
/* Appends the same as a JSON array. */
int cf_view_summary_json(cf_view *view, cf_buf *out, cf_error *err);
#endif
