/* The one conversion from Arrow arrays to vectors, for IPC and the C data interface alike.
 *
 * Invariants: every offset, view and index is checked against its buffer; a string that is not
 * UTF-8, or a value outside its declared type, is -EINVAL; what lies under a null is ignored. */
#ifndef CF_ARROW_ARRAY_H
#define CF_ARROW_ARRAY_H
#include "codec/nested/shred.h"
#include "src/format/arrow/buffer.h"
#include "src/format/arrow/type.h"

/* The parts of an array's spooled buffers that were read last. */
typedef struct cf_arrow_windows {
    cf_arrow_window validity, values, data;
} cf_arrow_windows;

/* One node of a column. It is described once, from the schema, and then points at the buffers of
 * each record batch in turn. Zeroed, it is empty. */
typedef struct cf_arrow_array {
    cf_arrow_type type; /* of the indices, where there is a dictionary */
    cf_child field;     /* what it becomes; it owns the name and the zone */
    bool is_child;
    bool loses_layout; /* it would not be written as the same type, even ignoring widths of offsets
                        */
    struct cf_arrow_array *children;
    size_t child_count;
    struct cf_arrow_dictionary *dictionary;

    uint64_t offset, length;     /* of its rows in the buffers */
    bool has_nulls;              /* `validity` applies */
    cf_arrow_buffer validity;    /* a bit for each row */
    cf_arrow_buffer values;      /* or offsets, views or indices */
    const cf_arrow_buffer *data; /* the bytes of strings, or the sizes of a list view */
    size_t data_count;
    cf_buf data_list; /* room for `data`, if its owner wants it */

    /* A node of a nested column is read along with the others, so it has windows of its own. */
    cf_arrow_windows *windows;
} cf_arrow_array;

typedef struct cf_arrow_dictionary {
    cf_arrow_array values;
    int64_t id;
    bool seen;
    struct cf_arrow_dictionary *shared; /* the one that holds the entries, which may be itself */
    cf_vector entries;                  /* a null, for a null index, and then the values */
} cf_arrow_dictionary;

/* Working memory. Zeroed, it is empty. */
typedef struct cf_arrow_scratch {
    cf_arrow_windows windows;
    cf_vector part, leaf;
    cf_shredded nested;
    uint64_t row;              /* the number, from 0, that messages give to row 0 of the array */
    uint64_t parent_row;       /* and to every row of a child */
    uint64_t dictionary_bytes; /* that all dictionaries hold */
} cf_arrow_scratch;

/* ---- Describing, in the order of these calls ---- */

/* Gives the node of the values in *values: a dictionary's if `encoded`, else the array itself. That
 * has `children` empty children, which the caller describes next. */
int cf_arrow_array_begin(cf_arrow_array *array, cf_bytes name, bool encoded, uint64_t children,
                         cf_arrow_array **values, cf_error *err);
/* Sets the types, once the caller has set `required` and `metadata` of the field. */
int cf_arrow_array_settle(cf_arrow_array *array, const char *format, const char *index_format,
                          cf_error *err);
/* Copies a column's type, zone and metadata. */
void cf_arrow_array_field(const cf_arrow_array *array, cf_field *out);
/* Call it when the array has been pointed at other buffers. */
void cf_arrow_windows_forget(cf_arrow_windows *windows);
void cf_arrow_array_free(cf_arrow_array *array);

/* ---- Converting ---- */

/* About how many bytes of strings or cells some rows would give. */
int cf_arrow_array_measure(const cf_arrow_array *array, uint64_t first, uint32_t count,
                           cf_arrow_scratch *scratch, uint64_t *bytes, cf_error *err);
/* Resets `out` and fills it with at most CF_PAGE_ROWS rows. */
int cf_arrow_array_convert(const cf_arrow_array *array, uint64_t first, uint32_t count,
                           cf_arrow_scratch *scratch, cf_vector *out, cf_error *err);
/* Takes in the rows that the dictionary's `values` point at: after its entries, or in their place.
 */
int cf_arrow_dictionary_add(cf_arrow_dictionary *dictionary, bool replace,
                            cf_arrow_scratch *scratch, cf_error *err);
void cf_arrow_scratch_free(cf_arrow_scratch *scratch);
#endif
