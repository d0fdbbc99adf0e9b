/* Writing a history. All of it is read in one transaction, so writers and vacuum go on beside it.
 */
#include <string.h>

#include "src/blob/entry.h"
#include "src/blob/transfer.h"
#include "src/dataset/copy/records.h"
#include "src/manifest/transfer/transfer.h"
#include "src/table/layout/layout.h"

typedef struct listed {
    cf_version version;
    size_t texts; /* where its sized detail and message start in the exporter's */
} listed;

typedef struct exporter {
    cf_store *store;
    cf_manifest *manifest;
    cf_history_span span;
    cf_history *out;
    cf_buf listed, texts; /* newest first */
    cf_buf versions, vacuumed, content, items[CF_ITEM_KINDS], scratch;
    cf_idset content_seen;
    cf_item_kind kind;
} exporter;

void cf_history_free(cf_history *history)
{
    cf_buf_free(&history->records);
    cf_buf_free(&history->tags);
    cf_idset_free(&history->files);
    *history = (cf_history){0};
}

static cf_bytes bytes_of(const cf_buf *buf)
{
    return cf_bytes_of(buf->data, buf->len);
}

static size_t listed_count(const exporter *e)
{
    return e->listed.len / sizeof(listed);
}

static const listed *listed_at(const exporter *e, size_t index)
{
    return (const listed *)e->listed.data + index;
}

static int note_run(void *context, const cf_vacuumed_run *run, cf_error *err)
{
    exporter *e = context;

    (void)err;
    if (run->last > e->span.since && run->last < e->span.last)
        cf_history_put_run(&e->vacuumed, run);
    return 0;
}

/* A version that is left out remains an ancestor, as if it had been vacuumed. */
static int note_version(void *context, const cf_version_entry *entry, cf_error *err)
{
    exporter *e = context;
    const cf_version *version = &entry->version;
    const listed place = {*version, e->texts.len};

    if (version->number <= e->span.since)
        return 1;
    if (version->number < e->span.first)
        return note_run(
            e, &(cf_vacuumed_run){version->number, version->number, version->uid, version->time},
            err);
    cf_buf_sized(&e->texts, entry->detail, strlen(entry->detail));
    cf_buf_sized(&e->texts, entry->message, entry->message ? strlen(entry->message) : 0);
    return cf_check(err, e->texts.failed ? -ENOMEM : cf_buf_add(&e->listed, &place, sizeof place));
}

static int write_versions(exporter *e, cf_error *err)
{
    cf_schema schema = {0};
    cf_buf fields = {0};
    int rc = 0;

    for (size_t i = listed_count(e); rc == 0 && i-- > 0;) {
        const listed *at = listed_at(e, i);
        cf_buf_clear(&fields);
        if ((i + 1 == listed_count(e) || at[1].version.schema != at->version.schema) &&
            (rc = cf_catalog_schema(e->manifest, at->version.schema, &schema, err)) == 0)
            rc = cf_check(err, cf_schema_encode(&schema, &fields));
        cf_bytes texts = cf_bytes_of(e->texts.data + at->texts, e->texts.len - at->texts);
        cf_history_version version = {at->version, bytes_of(&fields),
                                      .detail = cf_bytes_sized(&texts)};
        version.message = cf_bytes_sized(&texts);
        cf_history_put_version(&e->versions, &version);
    }
    cf_schema_free(&schema);
    cf_buf_free(&fields);
    return rc;
}

/* The first exported version from `number` on, or 0 if there is none. */
static int64_t next_exported(const exporter *e, int64_t number)
{
    size_t low = 0, high = listed_count(e);

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (listed_at(e, middle)->version.number >= number)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? listed_at(e, low - 1)->version.number : 0;
}

static int note_needs(exporter *e, cf_bytes value, cf_error *err)
{
    cf_entry entry;

    if (e->kind == CF_ITEM_ENTRY && cf_entry_parse(value, &entry) < 0)
        return cf_fail(err, -EIO, "a file's entry is damaged in the manifest");
    if (e->kind == CF_ITEM_ENTRY)
        return cf_content_export(e->store, entry.content, &e->content_seen, &e->content,
                                 &e->out->files, err);
    if (e->kind != CF_ITEM_CHUNK)
        return 0;
    int rc = cf_chunk_parse(value, &e->scratch, err);
    const cf_page_ref *pages = (const cf_page_ref *)e->scratch.data;
    for (size_t i = 0; rc == 0 && i < e->scratch.len / sizeof *pages; i++)
        if (pages[i].size > 0 && cf_idset_add(&e->out->files, pages[i].file) < 0)
            rc = cf_check(err, -ENOMEM);
    return rc;
}

static int note_item(void *context, const cf_item_record *stored, cf_error *err)
{
    exporter *e = context;
    cf_item_record item = *stored;
    bool is_new = stored->born > e->span.since;

    item.born = is_new ? next_exported(e, stored->born) : 0;
    item.died = stored->died ? next_exported(e, stored->died) : 0;
    if (item.born == item.died)
        return 0;
    if (is_new && stored->damaged)
        return cf_manifest_damaged(err);
    if (!is_new)
        item.value = cf_bytes_of(NULL, 0);
    cf_history_put_item(&e->items[e->kind], &item);
    return is_new ? note_needs(e, item.value, err) : 0;
}

static int list_versions(exporter *e, cf_history_sections *sections, cf_error *err)
{
    const cf_history_span *span = &e->span;
    cf_version since = {0};
    int found =
        span->since ? cf_catalog_version(e->manifest, span->dataset, span->since, &since, err) : 1;
    int rc = found < 0
                 ? found
                 : cf_catalog_log(e->manifest, span->dataset, span->last, note_version, e, err);

    if (rc == 0 && (!found || next_exported(e, span->last) != span->last))
        return cf_fail(err, -ESTALE, "a vacuum removed a version while it was being copied");
    sections->since = span->since;
    sections->since_uid = since.uid;
    return rc < 0 ? rc : cf_lineage_vacuumed(e->manifest, span->dataset, note_run, e, err);
}

static int write_all(exporter *e, cf_error *err)
{
    cf_history_sections sections = {0};
    int rc = list_versions(e, &sections, err);

    if (rc == 0)
        rc = write_versions(e, err);
    if (rc == 0)
        rc = cf_last_column_get(e->manifest, e->span.dataset, &sections.last_column, err);
    bool failed = e->versions.failed || e->vacuumed.failed;
    for (e->kind = 0; rc == 0 && e->kind < CF_ITEM_KINDS; e->kind++) {
        rc = cf_item_history(e->manifest, e->kind, e->span.dataset, e->span.since, note_item, e,
                             err);
        sections.items[e->kind] = bytes_of(&e->items[e->kind]);
        failed |= e->items[e->kind].failed;
    }
    if (rc < 0)
        return rc;
    sections.versions = bytes_of(&e->versions);
    sections.vacuumed = bytes_of(&e->vacuumed);
    sections.content = bytes_of(&e->content);
    cf_history_put_sections(&e->out->records, &sections);
    if (failed || e->content.failed || e->out->records.failed)
        return cf_check(err, -ENOMEM);
    return cf_history_tags(e->store, e->span.dataset, &e->out->tags, err);
}

int cf_history_export(cf_store *store, cf_history_span span, cf_history *out, cf_error *err)
{
    exporter e = {.store = store, .manifest = cf_store_manifest(store), .span = span, .out = out};
    cf_buf *const buffers[] = {&e.listed,   &e.texts,   &e.versions,
                               &e.vacuumed, &e.content, &e.scratch};
    int rc = cf_manifest_begin_reading(e.manifest, err);

    if (rc < 0)
        return rc;
    rc = write_all(&e, err);
    cf_manifest_rollback(e.manifest);
    for (size_t i = 0; i < CF_COUNT(buffers); i++)
        cf_buf_free(buffers[i]);
    for (size_t kind = 0; kind < CF_ITEM_KINDS; kind++)
        cf_buf_free(&e.items[kind]);
    cf_idset_free(&e.content_seen);
    return rc;
}
