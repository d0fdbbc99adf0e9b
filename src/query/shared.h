/* What views of the same version and stages work out once, and share through the cache.
 * For src/query alone. */
#ifndef CF_QUERY_SHARED_H
#define CF_QUERY_SHARED_H
#include "src/query/view.h"

typedef enum cf_share {
    CF_SHARE_SELECTION,
    CF_SHARE_PATHS,
    CF_SHARE_COUNT,
    CF_SHARE_PICK,
    CF_SHARES,
    /* No view holds on to these. */
    CF_SHARE_MASK = CF_SHARES, /* one block's matches */
    CF_SHARE_PAGE,             /* of paths, decoded */
    CF_SHARE_SUMMARY
} cf_share;

typedef struct cf_share_maker {
    cf_share kind;
    /* Sets *object even on failure, if it needs destroying. */
    int (*make)(cf_view *view, const void *context, void **object, size_t *bytes, cf_error *err);
    void (*destroy)(void *object);
    const void *context;
} cf_share_maker;

/* Finds or makes the object, which then lives as long as the view. */
int cf_view_share(cf_view *view, const cf_share_maker *maker, const void **out, cf_error *err);
/* The same under a name of the caller's, who releases it. */
int cf_view_cached(cf_view *view, const cf_share_maker *maker, cf_bytes name, cf_cached **out,
                   cf_error *err);
#endif
