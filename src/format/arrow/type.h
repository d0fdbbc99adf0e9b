/* How Arrow's types map to ours. Both IPC and the C data interface name a type by the latter's
 * format string, such as "i" or "d:7,2". */
#ifndef CF_ARROW_TYPE_H
#define CF_ARROW_TYPE_H
#include "src/base/batch.h"

typedef enum cf_arrow_layout {
    CF_ARROW_NULLS,
    CF_ARROW_BITS,
    CF_ARROW_FIXED,       /* numbers of `width` bytes */
    CF_ARROW_FIXED_BYTES, /* binary values of `width` bytes */
    CF_ARROW_OFFSETS,     /* offsets of `width` bytes, then the data */
    CF_ARROW_VIEWS,       /* 16-byte views, then any number of data buffers */
    CF_ARROW_LIST,        /* offsets of `width` bytes into the child */
    CF_ARROW_LIST_VIEW,   /* offsets, then sizes */
    CF_ARROW_FIXED_LIST,  /* of `width` items */
    CF_ARROW_STRUCT
} cf_arrow_layout;

/* How the values of an array lie, and the type that they become. */
typedef struct cf_arrow_type {
    cf_arrow_layout layout;
    uint32_t width;
    cf_type type;
} cf_arrow_type;

#define CF_ARROW_FORMAT_MAX (CF_ZONE_NAME_MAX + 32)

/* Validity included, but not the data buffers of views. */
size_t cf_arrow_buffer_count(cf_arrow_layout layout);
/* The layout in which a type is given out. */
cf_arrow_layout cf_arrow_layout_of(cf_type type);
/* Refuses a type that passes the limits of nesting. */
int cf_arrow_too_deep(cf_error *err);

/* Sets the field's type and zone too. Of a nested type it gives only the kind. A type that cannot
 * be stored is -EINVAL, by its name. */
int cf_arrow_type_parse(const char *format, cf_arrow_type *out, cf_field *field, cf_error *err);
/* The same for the indices of a dictionary, which must be integers. */
int cf_arrow_index_parse(const char *format, cf_arrow_type *out, cf_error *err);
/* A column as the child of a record batch. It points into the field. */
cf_child cf_arrow_column(const cf_field *field);
void cf_arrow_type_format(const cf_child *field, char format[CF_ARROW_FORMAT_MAX]);
const char *cf_arrow_zone(const cf_child *field);

/* The two layouts in which a vector differs from Arrow. `bits` may be `bools`. */
void cf_arrow_pack_bools(const uint8_t *bools, size_t count, uint8_t *bits);
void cf_arrow_widen_offsets(const int32_t *offsets, size_t count, void *wide);
#endif
