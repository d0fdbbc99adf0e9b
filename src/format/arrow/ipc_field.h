/* Reads one Field table of an IPC schema. */
#ifndef CF_ARROW_IPC_FIELD_H
#define CF_ARROW_IPC_FIELD_H
#include "src/format/arrow/flatbuf.h"
#include "src/format/arrow/type.h"

typedef struct cf_arrow_field {
    cf_arrow_type values;
    bool encoded; /* by the dictionary `id`, with these indices */
    int64_t id;
    cf_arrow_type indices;
} cf_arrow_field;

/* Sets the type and zone of `field`, but not its name. */
int cf_arrow_field_read(cf_flat *flat, size_t table, cf_arrow_field *out, cf_field *field,
                        cf_error *err);
#endif
