/* The names that a file gives its columns, and the names that they get.
 *
 * Invariants: a zeroed list is empty; a given name is any bytes, and may repeat; a cleaned name
 * passes cf_name_check and is unique; a made-up name never takes one that the file gives. */
#ifndef CF_NAMES_H
#define CF_NAMES_H
#include "src/base/batch.h"

typedef struct cf_names {
    cf_buf bytes, ends;
    uint32_t *slots; /* a hash table of positions, from 1 */
    size_t count, slot_count;
} cf_names;

/* Returns 0 or -ENOMEM. */
int cf_names_add(cf_names *names, const void *name, size_t len);
cf_bytes cf_names_at(const cf_names *names, size_t at);
/* The first position of a name, or names->count. */
size_t cf_names_find(const cf_names *names, const void *name, size_t len);
void cf_names_free(cf_names *names);

/* Names each field of the schema, adding valueless fields until it has one for each given name.
 * Each change is a line of `report`, which may be NULL. */
int cf_names_clean(const cf_names *given, cf_schema *schema, cf_buf *report, cf_error *err);
/* Those lines alone. Returns 0 or -ENOMEM. */
int cf_names_report(const cf_names *given, const cf_schema *schema, cf_buf *report);
#endif
