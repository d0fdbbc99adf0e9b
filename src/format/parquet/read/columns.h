/* The columns that a Parquet file is read as: their names, types and metadata. */
#ifndef CF_PARQUET_READ_COLUMNS_H
#define CF_PARQUET_READ_COLUMNS_H
#include "src/format/parquet/read/pandas.h"
#include "src/format/parquet/read/schema.h"
#include "src/format/source.h"

/* Zeroed, it is empty. */
typedef struct cf_parquet_columns {
    cf_schema schema;
    cf_buf nodes; /* the tree of each field in turn */
    /* The last field is pandas' index, and has no nodes. */
    bool has_range;
    cf_pandas_range range;
} cf_parquet_columns;

/* Fills empty columns, leaving out those that the options do not ask for. What was renamed or
 * needs explaining is appended to `report`. */
int cf_parquet_columns_read(const cf_parquet_footer *footer, const cf_source_options *options,
                            uint8_t int96_scale, cf_parquet_columns *out, cf_buf *report,
                            cf_error *err);
void cf_parquet_columns_free(cf_parquet_columns *columns); /* Leaves them empty. */
#endif
