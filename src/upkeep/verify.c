/* Walks the versions, newest first, so that a fault is reported at the last version that has it. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "src/blob/entry.h"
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

/* Sets `checked` to the version once its table is. One that vacuum has just taken is passed over.
 */
static int verify_version(cf_verifier *v, const char *name, const cf_version *version,
                          cf_version *checked, cf_error *err)
{
    uint64_t first = first_unchecked(version, checked);
    bool newest = checked->number == 0, hurt = cf_verify_shows_hurt(v, version);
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

    v->counts->datasets++;
    rc = cf_verifier_judge(v, rc, err, "%s", dataset->name);
    for (size_t i = 0; rc == 0 && i < versions.len / sizeof(cf_version); i++)
        rc = verify_version(v, dataset->name, (const cf_version *)versions.data + i, &checked, err);
    cf_buf_free(&versions);
    return rc;
}

static int note_dataset(void *datasets, const char *name, const cf_version *head, cf_error *err)
{
    named_head dataset = {.head = *head};

    snprintf(dataset.name, sizeof dataset.name, "%s", name);
    return cf_check(err, cf_buf_add(datasets, &dataset, sizeof dataset));
}

int cf_verify(cf_store *store, cf_fault_fn report, void *context, cf_verified *out, cf_error *err)
{
    cf_verifier v = {.store = store, .report = report, .context = context, .counts = out};
    cf_manifest *manifest = cf_store_manifest(store);
    cf_buf datasets = {0};
    cf_error own = {0};

    *out = (cf_verified){0};
    err = err ? err : &own;
    int rc = cf_verifier_judge(&v, cf_manifest_check(manifest, err), err, "manifest");
    if (rc == 0)
        rc = cf_verifier_judge(&v, cf_verify_content(&v, err), err, "manifest");
    if (rc == 0)
        rc = cf_verifier_judge(&v, cf_catalog_datasets(manifest, note_dataset, &datasets, err), err,
                               "manifest");
    for (size_t i = 0; rc == 0 && i < datasets.len / sizeof(named_head); i++)
        rc = verify_dataset(&v, (const named_head *)datasets.data + i, err);
    cf_buf_free(&datasets);
    cf_buf_free(&v.hurt);
    cf_idset_free(&v.seen);
    cf_idset_free(&v.sound_pieces);
    cf_idset_free(&v.bad_content);
    return rc;
}
