/* Rows in memory: a schema, a batch of vectors, and the stream of batches that every source and
 * every scan is. Zeroed schemas and batches are empty. */
#ifndef CF_BATCH_H
#define CF_BATCH_H
#include "codec/core/vector.h"
#include "src/base/error.h"

#define CF_NAME_MAX 255
#define CF_ZONE_NAME_MAX 63
#define CF_COLUMNS_MAX 10000
#define CF_RECORD_MAX (256U << 20)
/* Sources end a batch, and writers a block, once it holds about this many bytes. */
#define CF_BATCH_BYTES (16U << 20)
#define CF_DELTA_DEPTH 4

typedef struct cf_field {
    char name[CF_NAME_MAX + 1];
    char zone[CF_ZONE_NAME_MAX + 1]; /* a timestamptz's zone name; empty means UTC */
    cf_type type;
    uint8_t delta_depth;         /* of a blob column */
    bool leaving;                /* a removed `path`, which stays until no file needs it */
    uint32_t id;                 /* from 1, never reused in a dataset; 0 outside one */
    const cf_metadata *metadata; /* Arrow's, or NULL */
} cf_field;

typedef struct cf_schema {
    cf_field *fields;
    size_t count, cap;
    const cf_metadata *metadata; /* Arrow's, or NULL */
    uint16_t *index;             /* see cf_schema_index */
} cf_schema;

/* These return 0 or -ENOMEM. */
int cf_schema_insert(cf_schema *schema, size_t at, const cf_field *field);
int cf_schema_add(cf_schema *schema, const cf_field *field);
int cf_schema_copy(cf_schema *to, const cf_schema *from);
void cf_schema_remove(cf_schema *schema, size_t at);
/* Makes finding by name or id take constant time, for a schema that will not change again. Without
 * memory it does nothing. */
void cf_schema_index(cf_schema *schema);
/* NULL if there is none. */
cf_field *cf_schema_find(const cf_schema *schema, const char *name);
/* The struct column whose field a name such as a.b would stand for, or NULL. */
const cf_field *cf_schema_find_struct(const cf_schema *schema, const char *name);
cf_field *cf_schema_find_id(const cf_schema *schema, uint32_t id);
bool cf_schema_has_blobs(const cf_schema *schema);
void cf_schema_free(cf_schema *schema);
/* Gives one of its fields a type, and drops the zone and the metadata that this voids. This and the
 * next return 0 or -ENOMEM. */
int cf_schema_retype(cf_schema *schema, cf_field *field, cf_type type);
/* For when a column changes its type or goes: drops the metadata in which pandas lists the types,
 * since pandas fails on values that contradict it. */
int cf_schema_forget_types(cf_schema *schema);
/* A field's stored form. Encoding leaves a failure in `out`; decoding returns whether it is sound.
 */
void cf_field_encode(const cf_field *field, cf_buf *out);
bool cf_field_decode(cf_bytes *in, cf_field *out);
/* Appends the schema's stored form. */
int cf_schema_encode(const cf_schema *schema, cf_buf *out);
/* Replaces `out` with the schema that `in` starts with. Also -EBADMSG. */
int cf_schema_decode(cf_bytes *in, cf_schema *out);

/* Refuses (-EINVAL, -ENAMETOOLONG) a name that cannot be a file in the mount. `what` is "column"
 * or "dataset". */
int cf_name_check(const char *what, const char *name, cf_error *err);

typedef struct cf_batch {
    cf_vector *columns;
    size_t count, cap;
    uint32_t rows;
} cf_batch;

/* Gives the batch an empty vector for each field. Keeps the memory. */
int cf_batch_reset(cf_batch *batch, const cf_schema *schema);
/* Adds a range of the rows of a batch with the same types. */
int cf_batch_append(cf_batch *batch, const cf_batch *from, uint32_t first, uint32_t count);
size_t cf_batch_bytes(const cf_batch *batch);
void cf_batch_swap(cf_batch *a, cf_batch *b);
void cf_batch_free(cf_batch *batch);

enum {
    CF_READ_END,
    CF_READ_BATCH,
    /* A text source met values that contradict its schema. The schema has changed, the batches
     * so far are void, and the rows start again. */
    CF_READ_RESTART
};

/* Implementations embed this as their first member. One thread at a time may use a reader. */
typedef struct cf_reader {
    const cf_schema *schema;
    /* Resets and fills the caller's batch with at least one row, or swaps it for a full one.
     * Writers copy nothing when it has CF_PAGE_ROWS rows. Returns a CF_READ_ value or -errno. */
    int (*next)(struct cf_reader *reader, cf_batch *batch, cf_error *err);
    void (*close)(struct cf_reader *reader);
} cf_reader;

void cf_reader_close(cf_reader *reader); /* Accepts NULL. */
#endif
