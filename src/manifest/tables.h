/* The manifest's tables. docs/format.md says what their values mean. */
#ifndef CF_MANIFEST_TABLES_H
#define CF_MANIFEST_TABLES_H
#include <stddef.h>
#include <stdint.h>

/* Each is a script that creates tables. */
extern const char cf_catalog_tables[], cf_item_tables[], cf_content_tables[];

/* What the `hash` of an item, or of a packed table's recent row, holds. */
int64_t cf_item_hash(const void *value, size_t len);
#endif
