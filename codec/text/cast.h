/* Changing the type of values without changing any value. */
#ifndef CF_CAST_H
#define CF_CAST_H
#include "codec/core/vector.h"

/* Fills `out` with the values as `type`. Returns -ERANGE, and the first such row in *misfit,
 * when a value has no equal in `type`. A decimal equals the float that prints as the same
 * number; a float32 equals the float64 of the same binary value. Anything becomes a string
 * as its canonical text, and a string becomes whatever its text parses as. */
int cf_cast(const cf_vector *values, cf_type type, cf_vector *out, uint32_t *misfit);

/* Whether pages written as `from` may stay on disk in a column of type `to`, to be cast when
 * read: valueless to anything, an integer to any integer, decimal or float64, a decimal to any
 * decimal or float64, float32 to float64, and a date or time to another unit of its kind. A
 * nested type may if all its leaves may. */
bool cf_cast_in_place(cf_type from, cf_type to);

/* Whether an append may make this cast: text is not read as a number, nor a number turned into
 * text. */
bool cf_cast_keeps_sort(cf_type from, cf_type to);

#define CF_CAST_CANDIDATES 4
/* The types, narrowest first, that a column of type `have` may take on to hold values of type
 * `incoming` too. The caller takes the first that changes no value. Returns how many. */
size_t cf_cast_candidates(cf_type have, cf_type incoming, cf_type out[CF_CAST_CANDIDATES]);
#endif
