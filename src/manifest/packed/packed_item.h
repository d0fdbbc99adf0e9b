/* The items that a store has one of for each file, tail rows and entries, lie in packed tables.
 * item.c passes these kinds on to the functions here, which do what their namesakes do. */
#ifndef CF_MANIFEST_PACKED_ITEM_H
#define CF_MANIFEST_PACKED_ITEM_H
#include "src/manifest/packed/history.h"
#include "src/manifest/packed/packed.h"

static inline bool cf_item_is_packed(cf_item_kind kind)
{
    return kind == CF_ITEM_TAIL || kind == CF_ITEM_ENTRY;
}

/* A scan's visitor. The scan also stops to seek past a long history, so it notes who stopped it. */
typedef struct cf_item_visitor {
    cf_item_fn visit;
    void *context;
    bool stopped;
} cf_item_visitor;

/* The cf_item_fn of such a visitor. */
static inline int cf_item_visit(void *visitor, const cf_item *item, cf_error *err)
{
    cf_item_visitor *to = visitor;
    int rc = to->visit(to->context, item, err);

    to->stopped = rc != 0;
    return rc;
}

/* Looks up many packed items of a version that does not change meanwhile. */
typedef struct cf_item_finder {
    cf_items items;
    cf_packed_reader reader;
    cf_buf value;
} cf_item_finder;

cf_item_finder cf_item_finder_of(const cf_items *items);
/* Returns 1, 0 if there is no such item, or -errno. The item is valid until the next call. */
int cf_item_finder_find(cf_item_finder *finder, cf_key key, cf_item *out, cf_error *err);
void cf_item_finder_free(cf_item_finder *finder);

int cf_packed_item_find(const cf_items *items, cf_key key, cf_item_fn visit, void *context,
                        cf_error *err);
int cf_packed_item_scan(const cf_items *items, cf_key from, cf_key to, cf_item_fn visit,
                        void *context, cf_error *err);
int cf_packed_item_add(const cf_items *items, cf_key key, cf_bytes value, cf_error *err);
int cf_packed_item_end(const cf_items *items, cf_key key, cf_error *err);
int cf_packed_item_end_range(const cf_items *items, cf_key from, cf_key to, cf_error *err);
int cf_packed_item_restore(const cf_items *items, int64_t old, cf_error *err);
int cf_packed_item_history(const cf_items *items, int64_t since, cf_item_record_fn visit,
                           void *context, cf_error *err);
int cf_packed_item_enter(cf_manifest *manifest, cf_item_kind kind, const cf_item_record *records,
                         size_t count, cf_error *err);
int cf_packed_item_remove_orphans(cf_manifest *manifest, cf_item_kind kind, int64_t *limit,
                                  cf_error *err);
#endif
