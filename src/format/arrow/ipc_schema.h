/* The Schema table of Arrow's IPC format, which Parquet files also carry as ARROW:schema. */
#ifndef CF_ARROW_IPC_SCHEMA_H
#define CF_ARROW_IPC_SCHEMA_H
#include "src/format/arrow/flatbuf.h"
#include "src/format/arrow/record.h"

/* Describes the columns of a zeroed record. Names are cleaned as a CSV header's are, and what was
 * renamed or converted is appended to `report`, which may be NULL. */
int cf_ipc_schema_read(cf_flat *flat, size_t table, cf_arrow_record *record, cf_buf *report,
                       cf_error *err);
void cf_ipc_schema_add(cf_flat_builder *builder, size_t link, const cf_schema *schema);

/* The same for a whole message, with its prefix. Decoding replaces `out`. */
int cf_ipc_schema_decode(const uint8_t *bytes, size_t len, cf_schema *out, cf_error *err);
/* Returns 0 or -ENOMEM. */
int cf_ipc_schema_encode(const cf_schema *schema, cf_buf *out);
#endif
