#include "src/upkeep/gc/retention.h"

#include <errno.h>
#include <stdlib.h>

#include "src/base/idset.h"
#include "src/base/io.h"
#include "src/manifest/catalog.h"
#include "src/manifest/tags.h"

typedef struct planner {
    cf_store *store;
    const cf_vacuum_options *options;
    int64_t horizon; /* what was replaced by then is old enough */
    cf_retention *retention;
    cf_buf heads; /* of cf_version */
    int64_t only; /* the one dataset to lose versions, or 0 */
    /* Of the dataset at hand: */
    cf_idset tagged;
    cf_buf expired;   /* of cf_version_span */
    uint64_t quota;   /* how many more stay for being among the last */
    int64_t replaced; /* when the next version to be visited stopped being the newest */
} planner;

static size_t span_count(const cf_buf *spans)
{
    return spans->len / sizeof(cf_version_span);
}

static int add_span(cf_buf *spans, cf_version_span span, cf_error *err)
{
    cf_version_span *later =
        spans->len ? (cf_version_span *)spans->data + span_count(spans) - 1 : NULL;

    if (later && later->dataset == span.dataset && later->first == span.last + 1) {
        later->first = span.first;
        return 0;
    }
    return cf_check(err, cf_buf_add(spans, &span, sizeof span));
}

static int judge_version(void *context, const cf_version *version, const char *detail,
                         cf_error *err)
{
    planner *p = context;
    bool stays = p->quota > 0 || p->replaced > p->horizon ||
                 cf_idset_has(&p->tagged, (uint64_t)version->number);

    (void)detail;
    p->quota -= p->quota > 0;
    p->replaced = version->time;
    return add_span(stays ? &p->retention->kept : &p->expired,
                    (cf_version_span){version->dataset, version->number, version->number}, err);
}

/* Dooms the versions that no reader has open, halving the span to find those that one has. */
static int claim(planner *p, cf_version_span span, cf_error *err)
{
    cf_retention *retention = p->retention;
    int rc = cf_store_claim(p->store, retention->claims, span.dataset, span.first, span.last, err);

    if (rc >= 0)
        retention->claims = rc;
    /* A store that cannot be written cannot be locked either, so a dry run sees no readers. */
    if (rc >= 0 || (rc != -EBUSY && p->options->dry_run)) {
        retention->versions += (uint64_t)(span.last - span.first) + 1;
        return add_span(&retention->doomed, span, err);
    }
    if (rc != -EBUSY)
        return rc;
    if (span.first == span.last) {
        retention->open_versions++;
        return add_span(&retention->kept, span, err);
    }
    int64_t middle = span.first + (span.last - span.first) / 2;
    rc = claim(p, (cf_version_span){span.dataset, middle + 1, span.last}, err);
    return rc < 0 ? rc : claim(p, (cf_version_span){span.dataset, span.first, middle}, err);
}

static int note_tag(void *tagged, const char *name, int64_t version, cf_error *err)
{
    (void)name;
    return cf_idset_add(tagged, (uint64_t)version) < 0 ? cf_check(err, -ENOMEM) : 0;
}

static int plan_dataset(planner *p, const cf_version *head, cf_error *err)
{
    cf_version_span newest = {head->dataset, head->number, head->number};
    bool dropped = head->op == CF_OP_DROP;
    size_t kept_before = p->retention->kept.len;

    if (p->only && p->only != head->dataset)
        return add_span(&p->retention->kept, (cf_version_span){head->dataset, 1, head->number},
                        err);
    cf_buf_clear(&p->expired);
    cf_idset_free(&p->tagged);
    p->tagged = (cf_idset){0};
    p->quota = dropped || p->options->keep == 0 ? 0 : p->options->keep - 1;
    p->replaced = head->time;
    int rc = cf_tags_list(cf_store_manifest(p->store), head->dataset, note_tag, &p->tagged, err);
    if (rc == 0)
        rc = cf_catalog_versions(cf_store_manifest(p->store), head->dataset, head->number - 1,
                                 judge_version, p, err);
    for (size_t i = 0; rc == 0 && i < span_count(&p->expired); i++)
        rc = claim(p, ((const cf_version_span *)p->expired.data)[i], err);
    if (rc < 0)
        return rc;
    /* The version that drops a dataset stays as long as any other, which it keeps dropped. */
    if (!dropped || head->time > p->horizon || p->retention->kept.len > kept_before)
        return add_span(&p->retention->kept, newest, err);
    rc = claim(p, newest, err);
    p->retention->datasets += p->retention->kept.len == kept_before;
    return rc;
}

static int by_start(const void *left, const void *right)
{
    const cf_version_span *a = left, *b = right;

    if (a->dataset != b->dataset)
        return a->dataset < b->dataset ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static void sort(cf_buf *spans)
{
    if (spans->len > 0)
        qsort(spans->data, span_count(spans), sizeof(cf_version_span), by_start);
}

static int find_only(planner *p, cf_error *err)
{
    cf_version head = {0};
    int rc = cf_catalog_head(cf_store_manifest(p->store), p->options->dataset, &head, err);

    p->only = head.dataset;
    return rc == 0 ? cf_fail(err, -ENOENT, "%s: no such dataset", p->options->dataset)
                   : CF_MIN(rc, 0);
}

int cf_retention_make(cf_store *store, const cf_vacuum_options *options, cf_retention *out,
                      cf_error *err)
{
    planner p = {.store = store, .options = options, .retention = out};

    *out = (cf_retention){.claims = -1};
    /* With no age, not even a clock that was set back keeps anything. */
    p.horizon = options->age > 0 ? cf_now() - options->age : INT64_MAX;
    int rc = options->dataset ? find_only(&p, err) : 0;
    if (rc == 0)
        rc = cf_catalog_heads(cf_store_manifest(store), &p.heads, err);
    for (size_t i = 0; rc == 0 && i < p.heads.len / sizeof(cf_version); i++)
        rc = plan_dataset(&p, (const cf_version *)p.heads.data + i, err);
    sort(&out->kept);
    sort(&out->doomed);
    cf_buf_free(&p.heads);
    cf_buf_free(&p.expired);
    cf_idset_free(&p.tagged);
    return rc;
}

bool cf_retention_keeps(const cf_retention *retention, cf_version_span versions)
{
    const cf_version_span *kept = (const cf_version_span *)retention->kept.data;
    size_t low = 0, high = span_count(&retention->kept);

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (kept[middle].dataset < versions.dataset ||
            (kept[middle].dataset == versions.dataset && kept[middle].last < versions.first))
            low = middle + 1;
        else
            high = middle;
    }
    return low < span_count(&retention->kept) && kept[low].dataset == versions.dataset &&
           kept[low].first <= versions.last;
}

void cf_retention_release_claims(cf_retention *retention)
{
    cf_store_unlock(retention->claims);
    retention->claims = -1;
}

void cf_retention_free(cf_retention *retention)
{
    cf_retention_release_claims(retention);
    cf_buf_free(&retention->kept);
    cf_buf_free(&retention->doomed);
}
