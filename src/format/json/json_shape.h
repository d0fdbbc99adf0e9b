/* The nested type that holds a column's JSON values as they are.
 *
 * A shape is valueless while nothing is known, and is a string once the values have no type in
 * common. Strings inside stay strings, whatever they spell. */
#ifndef CF_FORMAT_JSON_SHAPE_H
#define CF_FORMAT_JSON_SHAPE_H
#include "codec/core/type.h"

/* Widens a shape to hold an array or object, in the compact form of json_parser.h. A part that JSON
 * cannot suggest, such as a date or a map, stays as it is. These return 0 or -ENOMEM. */
int cf_json_shape_add(cf_type *shape, const char *text, size_t len);
int cf_json_shape_merge(cf_type *shape, cf_type other);

/* Whether a string is one that stands for a float which JSON lacks. */
bool cf_json_is_nonfinite(const char *text, size_t len);
#endif
