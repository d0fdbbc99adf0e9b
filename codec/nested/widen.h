/* The parts of cast.h for two nested types. Fields of structs match by name, and the key and value
 * of maps by position. A list and a fixed list are of one shape. */
#ifndef CF_NESTED_WIDEN_H
#define CF_NESTED_WIDEN_H
#include "codec/text/cast.h"

/* `out` is empty, and has the new type. */
int cf_nested_cast(const cf_vector *values, cf_vector *out, uint32_t *misfit);
/* Whether the shapes agree, and each two children that match pass the test. */
bool cf_nested_all(cf_type from, cf_type to, bool (*test)(cf_type from, cf_type to));
size_t cf_nested_candidates(cf_type have, cf_type incoming, cf_type out[CF_CAST_CANDIDATES]);
#endif
