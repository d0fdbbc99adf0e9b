/* Walks the versions, newest first, so that a fault is reported at the last version that has it. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "src/base/cancel.h"
#include "src/blob/entry.h"
#include "src/manifest/packed/history.h"
#include "src/upkeep/verifier.h"

typedef struct named_head {
    char name[CF_NAME_MAX + 1];
    cf_version head;
} named_head;

int cf_verifier_judge(cf_verifier *verifier, int rc, cf_error *err, const char *place, ...)
{
    char where[CF_PATH_MAX + 3 * CF_NAME_MAX];
    cf_buf line = {0};
    va_list arguments;

    if (rc == -EREMOTE)
        return 0;
    if (rc != -EIO && rc != -EBADMSG)
        return rc;
    va_start(arguments, place);
    vsnprintf(where, sizeof where, place, arguments);
    va_end(arguments);
    cf_escape_line(&line, where, strlen(where));
    cf_buf_add(&line, ": ", 2);
    cf_escape_line(&line, err->message, strlen(err->message));
    rc = cf_check(err, cf_buf_byte(&line, 0));
    if (rc == 0) {
        verifier->counts->faults++;
        verifier->report(verifier->context, (const char *)line.data);
    }
    cf_buf_free(&line);
    return rc;
}

int cf_verifier_is_new(cf_verifier *verifier, const cf_buf *fingerprint, cf_error *err)
{
    if (fingerprint->failed)
        return cf_check(err, -ENOMEM);
    return cf_check(
        err, cf_idset_add(&verifier->seen, XXH3_64bits(fingerprint->data, fingerprint->len) | 1));
}

/* The first fragment that a later, checked version does not vouch for, or UINT64_MAX for none. */
static uint64_t first_unchecked(const cf_version *version, const cf_version *later)
{
    if (later->number == 0 || later->rewritten > version->number ||
        later->schema != version->schema)
        return 0;
    if (later->fragments == version->fragments && later->sealed == version->sealed)
        return UINT64_MAX;
    return version->fragments > 0 ? version->fragments - 1 : 0;
}

static bool only_removes(const cf_version *version)
{
    return version->op == CF_OP_DELETE || version->op == CF_OP_REMOVE_FILE ||
           version->op == CF_OP_DROP_COLUMN || version->op == CF_OP_DROP;
}

/* Whether a version is one step of a longer removal, as `rm -r` makes them, that wrote no page. The
 * version before then has all of its pages. `version` lies between its neighbours, newest first. */
static bool is_step_of_removal(const cf_version *version)
{
    const cf_version *later = version - 1, *earlier = version + 1;

    return only_removes(version) && only_removes(later) && earlier->number == version->number - 1 &&
           earlier->sealed == version->sealed && earlier->fragments == version->fragments;
}

static int note_death(void *deaths, const cf_item_record *record, cf_error *err)
{
    return cf_idset_add(deaths, (uint64_t)record->died) < 0 ? cf_check(err, -ENOMEM) : 0;
}

/* The versions that replaced or removed a fragment or a chunk. */
static int find_deaths(cf_verifier *v, int64_t dataset, cf_idset *out, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(v->store);
    int rc = cf_item_history(manifest, CF_ITEM_FRAGMENT, dataset, 0, note_death, out, err);

    return rc < 0 ? rc : cf_item_history(manifest, CF_ITEM_CHUNK, dataset, 0, note_death, out, err);
}

/* Whether the next version only added fragments, and so has all of this one's. */
static bool is_step_of_growth(const cf_version *version, const cf_idset *deaths)
{
    const cf_version *later = version - 1;

    return later->op == CF_OP_APPEND && later->number == version->number + 1 &&
           later->rewritten <= version->number && later->schema == version->schema &&
           !cf_idset_has(deaths, (uint64_t)later->number);
}

/* Sets `checked` to the version once its table is. One that vacuum has just taken is passed over.
 */
static int verify_version(cf_verifier *v, const char *name, const cf_version *version,
                          bool vouched_for, cf_version *checked, cf_error *err)
{
    bool newest = checked->number == 0;
    uint64_t first = vouched_for ? UINT64_MAX : first_unchecked(version, checked);
    bool hurt = cf_verify_shows_hurt(v, version);
    cf_snapshot *snapshot = NULL;

    v->counts->versions++;
    if (version->op == CF_OP_DROP || (first == UINT64_MAX && !hurt))
        return 0;
    int rc = cf_snapshot_open_listed(v->store, name, version, &snapshot, err);
    if (rc == 0 && first != UINT64_MAX) {
        rc = cf_verify_table(v, snapshot, first, err);
        *checked = *version;
    }
    if (rc == 0 && (newest || hurt))
        rc = cf_verify_files(v, snapshot, newest, err);
    bool gone = !snapshot && rc == -ENOENT;
    cf_snapshot_close(snapshot);
    return gone ? 0 : cf_verifier_judge(v, rc, err, "%s: version %" PRId64, name, version->number);
}

static int note_version(void *versions, const cf_version *version, const char *detail,
                        cf_error *err)
{
    (void)detail;
    return cf_check(err, cf_buf_add(versions, version, sizeof *version));
}

static int verify_dataset(cf_verifier *v, const named_head *dataset, cf_error *err)
{
    cf_version checked = {0};
    cf_buf versions = {0};
    int rc = cf_catalog_versions(cf_store_manifest(v->store), dataset->head.dataset,
                                 dataset->head.number, note_version, &versions, err);
    cf_idset deaths = {0};

    v->counts->datasets++;
    if (rc == 0)
        rc = find_deaths(v, dataset->head.dataset, &deaths, err);
    bool known = rc == 0;
    rc = cf_verifier_judge(v, rc, err, "%s", dataset->name);
    const cf_version *all = (const cf_version *)versions.data;
    size_t count = versions.len / sizeof *all;
    for (size_t i = 0; rc == 0 && i < count && (rc = cf_cancel_check(err)) == 0; i++) {
        bool vouched_for = i > 0 && ((known && is_step_of_growth(&all[i], &deaths)) ||
                                     (i + 1 < count && is_step_of_removal(&all[i])));
        rc = verify_version(v, dataset->name, &all[i], vouched_for, &checked, err);
    }
    cf_idset_free(&deaths);
    cf_buf_free(&versions);
    return rc;
}

static int note_dataset(void *datasets, const char *name, const cf_version *head, cf_error *err)
{
    named_head dataset = {.head = *head};

    snprintf(dataset.name, sizeof dataset.name, "%s", name);
    return cf_check(err, cf_buf_add(datasets, &dataset, sizeof dataset));
}

static int check_record(void *context, const cf_item_record *record, cf_error *err)
{
    (void)context;
    return record->damaged ? cf_manifest_damaged(err) : 0;
}

/* For the versions that were passed over. Other faults have named their places already. */
static int check_records(cf_verifier *v, cf_error *err)
{
    int rc = 0;

    for (cf_item_kind kind = 0; rc == 0 && v->counts->faults == 0 && kind < CF_ITEM_KINDS; kind++)
        rc = cf_item_history(cf_store_manifest(v->store), kind, 0, 0, check_record, NULL, err);
    return cf_verifier_judge(v, rc, err, "manifest");
}

int cf_verify(cf_store *store, cf_fault_fn report, void *context, cf_verified *out, cf_error *err)
{
    cf_verifier v = {.store = store, .report = report, .context = context, .counts = out};
    cf_manifest *manifest = cf_store_manifest(store);
    const cf_fetcher fetcher = *cf_store_fetcher(store);
    cf_buf datasets = {0};
    cf_error own = {0};

    *out = (cf_verified){0};
    err = err ? err : &own;
    /* A lazy copy's files are their origin's to check. */
    if (fetcher.fetch)
        cf_store_set_fetcher(store, &(cf_fetcher){0});
    int rc = cf_verifier_judge(&v, cf_manifest_check(manifest, err), err, "manifest");
    if (rc == 0)
        rc = cf_verifier_judge(&v, cf_verify_content(&v, err), err, "manifest");
    if (rc == 0)
        rc = cf_verifier_judge(&v, cf_catalog_datasets(manifest, note_dataset, &datasets, err), err,
                               "manifest");
    for (size_t i = 0; rc == 0 && i < datasets.len / sizeof(named_head); i++)
        rc = verify_dataset(&v, (const named_head *)datasets.data + i, err);
    if (rc == 0)
        rc = check_records(&v, err);
    if (fetcher.fetch)
        cf_store_set_fetcher(store, &fetcher);
    cf_buf_free(&datasets);
    cf_buf_free(&v.hurt);
    cf_idset_free(&v.seen);
    cf_idset_free(&v.sound_pieces);
    cf_idset_free(&v.bad_content);
    return rc;
}
