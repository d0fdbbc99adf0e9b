/* Thrift's compact protocol, in which Parquet keeps its footer and its page headers.
 *
 * Reading checks every bound and allocates nothing. A field of the wrong type counts as absent. */
#ifndef CF_PARQUET_THRIFT_H
#define CF_PARQUET_THRIFT_H
#include "codec/core/buf.h"

typedef enum cf_thrift_type {
    CF_THRIFT_ABSENT,
    CF_THRIFT_TRUE,
    CF_THRIFT_FALSE,
    CF_THRIFT_BYTE,
    CF_THRIFT_I16,
    CF_THRIFT_I32,
    CF_THRIFT_I64,
    CF_THRIFT_DOUBLE,
    CF_THRIFT_BINARY,
    CF_THRIFT_LIST,
    CF_THRIFT_SET,
    CF_THRIFT_MAP,
    CF_THRIFT_STRUCT
} cf_thrift_type;

#define CF_THRIFT_FIELDS 16

/* Where a struct's fields lie, by id. Those with greater ids are passed over. */
typedef struct cf_thrift_struct {
    uint8_t types[CF_THRIFT_FIELDS];
    cf_bytes values[CF_THRIFT_FIELDS];
    unsigned first; /* the least id, which tells a union's member; 0 if there is none */
} cf_thrift_struct;

/* Returns whether the struct, with all that is in it, is whole. */
bool cf_thrift_read(cf_bytes *in, cf_thrift_struct *out);
/* Of any integer or bool. */
int64_t cf_thrift_int(const cf_thrift_struct *from, unsigned id, int64_t absent);
cf_bytes cf_thrift_binary(const cf_thrift_struct *from, unsigned id);
/* An absent struct has no fields. Returns whether it is there. */
bool cf_thrift_child(const cf_thrift_struct *from, unsigned id, cf_thrift_struct *out);
/* Gives a list of structs for cf_thrift_read, and returns how many there are. */
size_t cf_thrift_structs(const cf_thrift_struct *from, unsigned id, cf_bytes *out);

/* Writes one struct, with its fields in the order of their ids. Failure shows in out->failed. */
typedef struct cf_thrift_writer {
    cf_buf *out;
    unsigned last;
} cf_thrift_writer;

void cf_thrift_put_int(cf_thrift_writer *to, unsigned id, cf_thrift_type type, int64_t value);
void cf_thrift_put_bool(cf_thrift_writer *to, unsigned id, bool value);
void cf_thrift_put_binary(cf_thrift_writer *to, unsigned id, const void *bytes, size_t len);
/* The items follow: zigzag varints, sized bytes, or structs with writers of their own. */
void cf_thrift_put_list(cf_thrift_writer *to, unsigned id, cf_thrift_type type, size_t count);
cf_thrift_writer cf_thrift_put_struct(cf_thrift_writer *to, unsigned id);
void cf_thrift_end(const cf_thrift_writer *to);
#endif
