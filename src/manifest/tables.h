/* The manifest's tables. docs/format.md says what their values mean. */
#ifndef CF_MANIFEST_TABLES_H
#define CF_MANIFEST_TABLES_H

/* The tables of items, in the order of cf_item_kind. With X(table) as SQL text, this makes the
 * statement for each kind: static const char *const sql[] = {CF_ITEM_TABLES(X)}; */
#define CF_ITEM_TABLES(X)                                                                          \
    X("fragment"), X("chunk"), X("deletion"), X("sum"), X("tail"), X("segment"), X("entry")

/* Each is a script that creates tables. */
extern const char cf_catalog_tables[], cf_item_tables[], cf_content_tables[];
#endif
