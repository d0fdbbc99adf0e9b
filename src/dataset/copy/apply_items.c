/* Entering a history's items of one kind. */
#include <stdlib.h>
#include <string.h>

#include "src/dataset/copy/records.h"

typedef struct applier {
    const cf_history_placement *placement;
    cf_item_record *items; /* in order */
    size_t count;
    cf_buf stale; /* encoded ends, of the receiver's items that the history does not have */
} applier;

static int compare_bytes(cf_bytes a, cf_bytes b)
{
    int order = a.left && b.left ? memcmp(a.at, b.at, CF_MIN(a.left, b.left)) : 0;

    return order ? order : (a.left > b.left) - (a.left < b.left);
}

static int by_key(const cf_item_record *a, const cf_item_record *b)
{
    if (a->column != b->column)
        return a->column < b->column ? -1 : 1;
    if (!a->key.bytes && !b->key.bytes)
        return (a->key.number > b->key.number) - (a->key.number < b->key.number);
    return compare_bytes(cf_bytes_of(a->key.bytes, a->key.len),
                         cf_bytes_of(b->key.bytes, b->key.len));
}

static int by_key_and_birth(const void *left, const void *right)
{
    const cf_item_record *a = left, *b = right;
    int order = by_key(a, b);

    return order ? order : (a->born > b->born) - (a->born < b->born);
}

/* Keeps what concerns the versions that are taken, as an array of cf_item_record. */
static int parse(cf_item_kind kind, cf_bytes in, const cf_history_placement *p, cf_buf *out,
                 cf_error *err)
{
    cf_item_record item;

    while (in.left > 0) {
        cf_history_get_item(&in, &item);
        if (in.failed || item.born > p->last || item.died > p->last ||
            (kind == CF_ITEM_ENTRY) != (item.key.len > 0) || (item.key.bytes && !item.key.len) ||
            (item.born == 0 && !p->continues))
            return cf_history_damaged(err);
        if (item.born < p->first)
            item.born = p->continues ? 0 : p->first;
        if (item.died ? item.died >= p->first && item.died > item.born : item.born > 0)
            cf_buf_add(out, &item, sizeof item);
    }
    return cf_check(err, out->failed ? -ENOMEM : 0);
}

static bool lives_overlap(const applier *a)
{
    for (size_t i = 1; i < a->count; i++) {
        const cf_item_record *before = &a->items[i - 1], *item = &a->items[i];
        if (by_key(before, item) == 0 && (before->died == 0 || before->died > item->born))
            return true;
    }
    return false;
}

/* An item that the receiver has just as the first version does is kept, and any other is ended. */
static int compare_own(void *context, const cf_item_record *own, cf_error *err)
{
    applier *a = context;
    cf_item_record end = {.column = own->column, .key = own->key, .born = a->placement->first};

    if (own->died)
        return 0;
    cf_item_record *same =
        a->count ? bsearch(&end, a->items, a->count, sizeof end, by_key_and_birth) : NULL;
    if (same && compare_bytes(same->value, own->value) == 0) {
        same->born = 0;
        return 0;
    }
    end.died = end.born;
    end.born = 0;
    cf_history_put_item(&a->stale, &end);
    return cf_check(err, a->stale.failed ? -ENOMEM : 0);
}

static int end_item(cf_manifest *manifest, cf_item_kind kind, const cf_history_placement *p,
                    const cf_item_record *item, cf_error *err)
{
    const cf_items items = {manifest, kind, p->dataset, item->died + p->shift, item->column};

    return cf_item_end(&items, item->key, err);
}

static int enter(applier *a, cf_manifest *manifest, cf_item_kind kind, cf_error *err)
{
    const cf_history_placement *p = a->placement;
    cf_item_record item;
    size_t born = 0;
    int rc = 0;

    for (cf_bytes in = cf_bytes_of(a->stale.data, a->stale.len); rc == 0 && in.left > 0;) {
        cf_history_get_item(&in, &item);
        rc = in.failed ? cf_history_damaged(err) : end_item(manifest, kind, p, &item, err);
    }
    for (size_t i = 0; rc == 0 && i < a->count; i++) {
        item = a->items[i];
        if (item.born == 0) {
            rc = item.died ? end_item(manifest, kind, p, &item, err) : 0;
            continue;
        }
        item.dataset = p->dataset;
        item.born += p->shift;
        item.died += item.died ? p->shift : 0;
        a->items[born++] = item;
    }
    return rc < 0 || born == 0 ? rc : cf_item_enter(manifest, kind, a->items, born, err);
}

int cf_history_apply_items(cf_manifest *manifest, cf_item_kind kind, cf_bytes items,
                           const cf_history_placement *placement, cf_error *err)
{
    cf_buf parsed = {0};
    int rc = parse(kind, items, placement, &parsed, err);
    applier a = {placement, (cf_item_record *)parsed.data, parsed.len / sizeof *a.items, {0}};

    if (rc == 0 && a.count > 0)
        qsort(a.items, a.count, sizeof *a.items, by_key_and_birth);
    if (rc == 0 && lives_overlap(&a))
        rc = cf_history_damaged(err);
    if (rc == 0 && !placement->continues)
        rc = cf_item_history(manifest, kind, placement->dataset, 0, compare_own, &a, err);
    if (rc == 0)
        rc = enter(&a, manifest, kind, err);
    cf_buf_free(&a.stale);
    cf_buf_free(&parsed);
    return rc;
}
