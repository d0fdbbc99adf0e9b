/* What `contains` and `match` look for in strings. A pattern is immutable. */
#ifndef CF_QUERY_PATTERN_H
#define CF_QUERY_PATTERN_H
#include "codec/core/vector.h"
#include "src/base/error.h"

typedef struct cf_pattern cf_pattern;

/* Returns 0 or -ENOMEM. */
int cf_pattern_of_bytes(const void *bytes, size_t len, cf_pattern **out);
/* One that cannot be compiled is -ENOENT. Without `utf8`, it matches bytes. */
int cf_pattern_of_regex(const char *regex, bool utf8, cf_pattern **out, cf_error *err);
void cf_pattern_free(cf_pattern *pattern); /* Accepts NULL. */

/* How many bytes, after a ^, every match of a regular expression starts with. */
size_t cf_regex_prefix_len(const char *regex);

/* Sets in `found` the bit of each row that has the pattern, and perhaps leaves out those that are
 * not `wanted`. Returns as cf_predicate_filter does. */
int cf_pattern_search(const cf_pattern *pattern, const cf_vector *strings, const uint64_t *wanted,
                      uint64_t *found);
#endif
