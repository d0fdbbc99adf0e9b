/* The keys and values in the footer: the table's own, and its Arrow schema. */
#ifndef CF_PARQUET_WRITE_METADATA_H
#define CF_PARQUET_WRITE_METADATA_H
#include "src/base/batch.h"
#include "src/format/parquet/thrift.h"

/* `gaps` has a byte for each of the first columns: whether a fixed list in it may be null. Failure
 * shows in the writer's buffer. */
void cf_parquet_put_metadata(cf_thrift_writer *file, const cf_schema *schema, const cf_buf *gaps);
#endif
