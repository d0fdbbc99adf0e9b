/* One schema for the columns of many files. They match by name, and take a type that holds them
 * all. Functions return 0 or -errno. */
#ifndef CF_MANY_UNIFY_H
#define CF_MANY_UNIFY_H
#include "src/format/names.h"

/* Zeroed, it is empty. */
typedef struct cf_unified {
    cf_schema schema;
    cf_names names;
    cf_buf columns; /* what unify.c knows of each field */
} cf_unified;

/* Adds the names that are new, in order, with no type yet. */
int cf_unified_name(cf_unified *unified, const char *name, cf_error *err);
/* A column's position, or the count of columns. */
size_t cf_unified_find(const cf_unified *unified, const char *name);
/* Widens the named columns for a file's. Files that are `typed` must all come before text, which
 * gives way: it takes their type, or among itself that of a string. Sets *gave_way if it did. Typed
 * columns of different sorts are -EINVAL. `path` must outlive the schema. */
int cf_unified_add(cf_unified *unified, const cf_schema *file, const char *path, bool typed,
                   bool *gave_way, cf_error *err);
/* Gives a column another type, since values of type `incoming` did not fit. Returns whether there
 * was one left to try. */
bool cf_unified_retry(cf_unified *unified, size_t column, cf_type incoming);
/* In how many files a column is. */
size_t cf_unified_files(const cf_unified *unified, size_t column);
void cf_unified_free(cf_unified *unified); /* Leaves it empty. */
#endif
