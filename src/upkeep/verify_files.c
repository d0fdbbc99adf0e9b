/* Checks blob content. A store may have a version for each file, so the content is first checked
 * once for all versions, unpinned. Only what fails there is checked again in an open version, where
 * vacuum cannot be the cause and its path is known. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "src/blob/entry.h"
#include "src/blob/piece.h"
#include "src/manifest/upkeep.h"
#include "src/query/view.h"
#include "src/upkeep/verifier.h"

typedef struct claim {
    uint64_t content, size;
} claim;

typedef struct survey {
    cf_verifier *verifier;
    cf_idset known;
    cf_buf claims;
} survey;

typedef struct walk {
    cf_verifier *verifier;
    cf_snapshot *snapshot;
    cf_view *rows; /* NULL unless files are held against them */
    const cf_field *field;
    cf_buf fingerprint;
} walk;

static uint64_t fingerprint_of(claim c)
{
    return XXH3_64bits(&c, sizeof c) | 1;
}

static int check_claim(cf_verifier *v, cf_pieces *pieces, claim c, cf_error *err)
{
    uint64_t size = 0;
    int rc = cf_content_check(pieces, c.content, &v->sound_pieces, &size, err);

    if (rc == 0 && size != c.size)
        return cf_fail(err, -EIO, "it holds %" PRIu64 " bytes and not %" PRIu64, size, c.size);
    return rc;
}

static int note_claim(void *context, const cf_past_item *item, cf_error *err)
{
    survey *s = context;
    cf_entry entry;

    if (item->damaged || cf_entry_parse(item->value, &entry) < 0)
        return cf_check(err, cf_buf_add(&s->verifier->hurt, &item->life, sizeof item->life));
    claim c = {entry.content, entry.size};
    s->verifier->counts->files += !S_ISDIR(entry.mode);
    int rc = cf_idset_add(&s->known, fingerprint_of(c));
    return cf_check(err, rc == 1 ? cf_buf_add(&s->claims, &c, sizeof c) : rc);
}

static bool is_hurt(const cf_verifier *v, const cf_entry *entry)
{
    return cf_idset_has(&v->bad_content, fingerprint_of((claim){entry->content, entry->size}));
}

static int note_hurt(void *context, const cf_past_item *item, cf_error *err)
{
    cf_verifier *v = context;
    cf_entry entry;

    if (cf_entry_parse(item->value, &entry) < 0 || !is_hurt(v, &entry))
        return 0;
    return cf_check(err, cf_buf_add(&v->hurt, &item->life, sizeof item->life));
}

static int by_content(const void *left, const void *right)
{
    const claim *a = left, *b = right;

    return (a->content > b->content) - (a->content < b->content);
}

int cf_verify_content(cf_verifier *verifier, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(verifier->store);
    cf_pieces pieces = cf_pieces_of(verifier->store, CF_EPOCH_OF_READERS);
    survey s = {.verifier = verifier};
    int rc = cf_past_scan(manifest, CF_ITEM_ENTRY, note_claim, &s, err);
    claim *claims = (claim *)s.claims.data;
    size_t count = s.claims.len / sizeof *claims;

    /* In the order of writing, packs are read through once and bases are still in the cache. */
    if (count > 0)
        qsort(claims, count, sizeof *claims, by_content);
    for (size_t i = 0; rc >= 0 && i < count; i++) {
        rc = check_claim(verifier, &pieces, claims[i], err);
        if (rc == -EIO)
            rc = cf_check(err, cf_idset_add(&verifier->bad_content, fingerprint_of(claims[i])));
    }
    if (rc >= 0 && verifier->bad_content.count > 0)
        rc = cf_past_scan(manifest, CF_ITEM_ENTRY, note_hurt, verifier, err);
    cf_pieces_free(&pieces);
    cf_idset_free(&s.known);
    cf_buf_free(&s.claims);
    return rc;
}

bool cf_verify_shows_hurt(cf_verifier *verifier, const cf_version *version)
{
    cf_version_span *lives = (cf_version_span *)verifier->hurt.data;
    size_t count = verifier->hurt.len / sizeof *lives, left = 0;

    for (size_t i = 0; i < count; i++)
        if (lives[i].dataset != version->dataset || lives[i].first > version->number ||
            lives[i].last < version->number)
            lives[left++] = lives[i];
    verifier->hurt.len = left * sizeof *lives;
    return left < count;
}

static int check_hurt(walk *w, const char *path, const cf_entry *entry, cf_error *err)
{
    cf_buf_clear(&w->fingerprint);
    cf_buf_printf(&w->fingerprint, "%" PRId64 " %" PRIu32 " %" PRIu64 " %s",
                  cf_snapshot_version(w->snapshot)->dataset, w->field->id, entry->content, path);
    int rc = cf_verifier_is_new(w->verifier, &w->fingerprint, err);
    cf_pieces pieces = cf_pieces_of(w->verifier->store, CF_EPOCH_OF_READERS);
    if (rc == 1)
        rc = check_claim(w->verifier, &pieces, (claim){entry->content, entry->size}, err);
    cf_pieces_free(&pieces);
    return rc;
}

static int check_entry(void *context, const char *path, const cf_entry *entry, cf_error *err)
{
    walk *w = context;
    int rc = is_hurt(w->verifier, entry) ? check_hurt(w, path, entry, err) : 0;

    if (rc == 0 && w->rows && !S_ISDIR(entry->mode)) {
        rc = cf_view_has_path(w->rows, path, false, err);
        if (rc == -EIO)
            w->rows = NULL; /* The damage to `path` is reported with the table. */
        rc = rc == 0 ? cf_fail(err, -EIO, "no row has this path") : rc == 1 || !w->rows ? 0 : rc;
    }
    return cf_verifier_judge(w->verifier, rc, err, "%s: version %" PRId64 ": column %s: path %s",
                             cf_snapshot_name(w->snapshot),
                             cf_snapshot_version(w->snapshot)->number, w->field->name, path);
}

int cf_verify_files(cf_verifier *verifier, cf_snapshot *snapshot, bool rows, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(snapshot);
    cf_view *view = NULL;
    int rc = rows && cf_schema_has_blobs(schema) ? cf_view_of(snapshot, NULL, &view, err) : 0;
    walk w = {.verifier = verifier, .snapshot = snapshot, .rows = view};

    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        w.field = &schema->fields[i];
        if (w.field->type.kind == CF_BLOB)
            rc = cf_entry_walk(snapshot, w.field->id, "", check_entry, &w, err);
    }
    cf_view_close(view);
    cf_buf_free(&w.fingerprint);
    return rc;
}
