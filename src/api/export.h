/* Hands schemas and batches out through the Arrow C interfaces, copying no values. */
#ifndef CF_API_EXPORT_H
#define CF_API_EXPORT_H
#include "colfs.h"
#include "src/base/batch.h"

int cf_export_schema(const cf_schema *schema, struct ArrowSchema *out, cf_error *err);

/* What a reader needs to stay open. */
typedef struct cf_export_owner {
    void *handle;
    void (*close)(void *handle);
} cf_export_owner;

/* Takes the reader and its owner, also on failure, and closes them in that order. */
int cf_export_stream(cf_reader *reader, cf_export_owner owner, struct ArrowArrayStream *out,
                     cf_error *err);
#endif
