#include "src/blob/entry.h"

#include <errno.h>
#include <string.h>

#include "src/base/io.h"
#include "src/manifest/lineage.h"

#define BATCH_RECORDS ((size_t)64 << 10)

typedef struct entry_key {
    char bytes[CF_PATH_MAX + CF_NAME_MAX + 3];
    size_t len;
} entry_key;

/* What does not fit is cut off, which leaves a key that is longer than any entry's. */
static void key_join(entry_key *key, const char *head, size_t head_len, char joint,
                     const char *tail)
{
    head_len = CF_MIN(head_len, sizeof key->bytes - 2);
    size_t tail_len = strnlen(tail, sizeof key->bytes - 2 - head_len);

    memcpy(key->bytes, head, head_len);
    key->bytes[head_len] = joint;
    memcpy(key->bytes + head_len + 1, tail, tail_len);
    key->len = head_len + 1 + tail_len;
}

static cf_key key_view(const entry_key *key)
{
    return CF_KEY_BYTES(key->bytes, key->len);
}

static cf_key key_of_path(entry_key *key, const char *path)
{
    size_t parent = cf_path_parent_len(path);

    key_join(key, path, parent, '\0', parent ? path + parent + 1 : path);
    return key_view(key);
}

static void key_step_past(entry_key *key)
{
    key->bytes[key->len++] = '\0';
}

int cf_entry_parse(cf_bytes value, cf_entry *out)
{
    *out = (cf_entry){.mode = (uint32_t)cf_bytes_bounded(&value, UINT16_MAX)};
    out->mtime = (int64_t)cf_unzigzag(cf_bytes_varint(&value));
    out->size = cf_bytes_bounded(&value, INT64_MAX);
    out->content = cf_bytes_varint(&value);
    bool holds_bytes = S_ISREG(out->mode) || S_ISLNK(out->mode);
    if (value.failed || (out->size == 0) != (out->content == 0))
        return -EBADMSG;
    return holds_bytes || (S_ISDIR(out->mode) && out->size == 0) ? 0 : -EBADMSG;
}

/* Gives an item's entry and its whole path. */
static int read_item(const cf_item *item, cf_path *path, cf_entry *out, cf_error *err)
{
    const char *key = item->key.bytes, *joint = key ? memchr(key, 0, item->key.len) : NULL;
    size_t skip = joint == key, len = item->key.len - skip;

    if (!joint || len > CF_PATH_MAX)
        return cf_fail(err, -EIO, "the name of a file is damaged");
    memcpy(path->text, key + skip, len);
    path->text[len] = '\0';
    if (!skip)
        path->text[joint - key] = '/';
    if (cf_entry_parse(item->value, out) < 0)
        return cf_fail(err, -EIO, "the entry of \"%s\" is damaged", path->text);
    out->version = item->born;
    return 0;
}

typedef struct listing {
    cf_entry_fn visit;
    void *context;
    size_t prefix; /* of each path, to leave out */
    bool stopped;
} listing;

static int list_item(void *context, const cf_item *item, cf_error *err)
{
    listing *list = context;
    cf_entry entry;
    cf_path path;

    int rc = read_item(item, &path, &entry, err);
    if (rc == 0)
        rc = list->visit(list->context, path.text + list->prefix, &entry, err);
    list->stopped = rc != 0;
    return rc;
}

static int scan(cf_snapshot *snapshot, uint32_t column, const entry_key *from, const entry_key *to,
                listing *list, cf_error *err)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_ENTRY, column);

    int rc = cf_item_scan(&items, key_view(from), key_view(to), list_item, list, err);
    return rc < 0 ? rc : 0;
}

static int take_first(void *out, const char *name, const cf_entry *entry, cf_error *err)
{
    (void)name, (void)err;
    *(cf_entry *)out = *entry;
    return 1;
}

cf_item_finder cf_entry_finder(cf_snapshot *snapshot, uint32_t column)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_ENTRY, column);

    return cf_item_finder_of(&items);
}

int cf_entry_finder_find(cf_item_finder *finder, cf_bytes path, cf_entry *out, cf_error *err)
{
    char key[CF_PATH_MAX + 1];
    cf_item item;

    *out = (cf_entry){0};
    if (path.left > CF_PATH_MAX || (path.left > 0 && path.at[0] == '/'))
        return 0;
    memcpy(key + 1, path.left ? path.at : (const uint8_t *)"", path.left);
    char *slash = memrchr(key + 1, '/', path.left);
    *(slash ? slash : key) = '\0';
    int rc = cf_item_finder_find(finder, CF_KEY_BYTES(slash ? key + 1 : key, path.left + !slash),
                                 &item, err);
    if (rc <= 0)
        return rc;
    if (cf_entry_parse(item.value, out) < 0)
        return cf_fail(err, -EIO, "the entry of \"%.*s\" is damaged", (int)path.left, path.at);
    out->version = item.born;
    return 1;
}

int cf_entry_find(cf_snapshot *snapshot, uint32_t column, const char *path, cf_entry *out,
                  cf_error *err)
{
    cf_item_finder finder = cf_entry_finder(snapshot, column);
    int rc = cf_entry_finder_find(&finder, cf_bytes_of(path, strlen(path)), out, err);

    cf_item_finder_free(&finder);
    return rc;
}

int cf_entry_find_file(cf_snapshot *snapshot, uint32_t column, const char *path, cf_entry *out,
                       cf_error *err)
{
    int rc = cf_entry_find(snapshot, column, path, out, err);

    return rc <= 0 ? rc : !S_ISDIR(out->mode);
}

static void range_of_names(const char *directory, const char *after, entry_key *from, entry_key *to)
{
    key_join(from, directory, strlen(directory), '\0', after ? after : "");
    key_step_past(from);
    key_join(to, directory, strlen(directory), '\1', "");
}

int cf_entry_list(cf_snapshot *snapshot, uint32_t column, const char *directory, const char *after,
                  cf_entry_fn visit, void *context, cf_error *err)
{
    listing list = {visit, context, *directory ? strlen(directory) + 1 : 0, false};
    entry_key from, to;

    range_of_names(directory, after, &from, &to);
    return scan(snapshot, column, &from, &to, &list, err);
}

int cf_entry_has_children(cf_snapshot *snapshot, uint32_t column, const char *directory,
                          cf_error *err)
{
    cf_entry first = {0};

    int rc = cf_entry_list(snapshot, column, directory, NULL, take_first, &first, err);
    return rc < 0 ? rc : first.mode != 0;
}

static int stop_at_file(void *found, const char *path, const cf_entry *entry, cf_error *err)
{
    (void)path, (void)err;
    return *(bool *)found = !S_ISDIR(entry->mode);
}

int cf_entry_has_later_file(cf_snapshot *snapshot, uint32_t column, const char *path, cf_error *err)
{
    entry_key from, to;
    bool found = false;

    key_of_path(&from, path);
    key_join(&to, "", 0, '\xff', "");
    int rc = scan(snapshot, column, &from, &to, &(listing){stop_at_file, &found, 0, false}, err);
    return rc < 0 ? rc : found;
}

int cf_entry_walk(cf_snapshot *snapshot, uint32_t column, const char *directory, cf_entry_fn visit,
                  void *context, cf_error *err)
{
    listing list = {.visit = visit, .context = context};
    size_t len = strlen(directory);
    entry_key from, to;

    range_of_names(directory, NULL, &from, &to);
    int rc = scan(snapshot, column, &from, &to, &list, err);
    /* No UTF-8 has the byte 0xff. */
    key_join(&from, directory, len, len ? '/' : '\1', "");
    key_join(&to, directory, len, len ? '/' + 1 : '\xff', "");
    return rc < 0 || list.stopped ? rc : scan(snapshot, column, &from, &to, &list, err);
}

/* The vacuumed versions [first, last] around a version. */
typedef struct gap {
    int64_t version, first, last;
} gap;

/* Runs come newest first, and may adjoin. */
static int pass_vacuumed(void *context, const cf_vacuumed_run *run, cf_error *err)
{
    gap *found = context;

    (void)err;
    if (run->last < found->version)
        return 1;
    if (run->last + 1 != found->first)
        found->last = run->last;
    found->first = run->first;
    return 0;
}

int cf_entry_ctime(cf_store *store, int64_t dataset, const cf_entry *entry, int64_t *out,
                   cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(store);
    cf_version version;
    gap found = {.version = entry->version};
    int rc = cf_catalog_version(manifest, dataset, entry->version, &version, err);

    if (rc == 0 && (rc = cf_lineage_vacuumed(manifest, dataset, pass_vacuumed, &found, err)) >= 0)
        rc = cf_catalog_version(manifest, dataset, found.last + 1, &version, err);
    *out = rc == 1 ? version.time : entry->mtime;
    return CF_MIN(rc, 0);
}

typedef struct diff {
    cf_item_finder other;
    cf_entry_diff_fn visit;
    void *context;
    bool is_after, stopped; /* the side that is walked */
} diff;

static int diff_entry(void *context, const char *path, const cf_entry *entry, cf_error *err)
{
    diff *d = context;
    cf_entry other;
    int rc = cf_entry_finder_find(&d->other, cf_bytes_of(path, strlen(path)), &other, err);
    bool same =
        entry->mode == other.mode && entry->mtime == other.mtime && entry->content == other.content;

    if (rc < 0 || (rc == 1 && (same || d->is_after)))
        return CF_MIN(rc, 0);
    rc = d->is_after ? d->visit(d->context, path, NULL, entry, err)
                     : d->visit(d->context, path, entry, rc ? &other : NULL, err);
    d->stopped = rc != 0;
    return rc;
}

int cf_entry_diff(cf_snapshot *before, uint32_t before_column, cf_snapshot *after,
                  uint32_t after_column, cf_entry_diff_fn visit, void *context, cf_error *err)
{
    diff d = {cf_entry_finder(after, after_column), visit, .context = context};
    int rc = cf_entry_walk(before, before_column, "", diff_entry, &d, err);

    cf_item_finder_free(&d.other);
    d.other = cf_entry_finder(before, before_column);
    d.is_after = true;
    if (rc == 0 && !d.stopped)
        rc = cf_entry_walk(after, after_column, "", diff_entry, &d, err);
    cf_item_finder_free(&d.other);
    return rc;
}

static void encode(const cf_entry *entry, cf_buf *value)
{
    cf_buf_varint(value, entry->mode);
    cf_buf_varint(value, cf_zigzag((uint64_t)entry->mtime));
    cf_buf_varint(value, entry->size);
    cf_buf_varint(value, entry->content);
}

int cf_entry_put(cf_snapshot *draft, uint32_t column, const char *path, const cf_entry *old,
                 cf_entry *entry, cf_error *err)
{
    cf_entry_batch batch = {.draft = draft, .column = column};
    int rc = old ? 0 : cf_entry_end(draft, column, path, err);

    if (rc == 0 &&
        (rc = cf_entry_batch_put(&batch, path, old && old->mode ? old : NULL, entry, err)) == 0)
        rc = cf_entry_batch_write(&batch, err);
    entry->version = cf_snapshot_version(draft)->number;
    cf_entry_batch_free(&batch);
    return rc;
}

int cf_entry_end(cf_snapshot *draft, uint32_t column, const char *path, cf_error *err)
{
    cf_items items = cf_snapshot_items(draft, CF_ITEM_ENTRY, column);
    entry_key key;

    return cf_item_end(&items, key_of_path(&key, path), err);
}

/* A record that is held has the lengths of its key and value, which lie end to end. */
static void hold(cf_entry_batch *batch, cf_key key, const cf_entry *entry, int64_t born,
                 int64_t died)
{
    cf_item_record record = {cf_snapshot_version(batch->draft)->dataset, batch->column, key, born,
                             .died = died};

    cf_buf_add(&batch->bytes, key.bytes, key.len);
    size_t start = batch->bytes.len;
    encode(entry, &batch->bytes);
    record.value.left = batch->bytes.len - start;
    cf_buf_add(&batch->records, &record, sizeof record);
}

int cf_entry_batch_put(cf_entry_batch *batch, const char *path, const cf_entry *old,
                       const cf_entry *entry, cf_error *err)
{
    int64_t version = cf_snapshot_version(batch->draft)->number;
    entry_key room;
    cf_key key = key_of_path(&room, path);

    if (old)
        hold(batch, key, old, old->version, version);
    if (entry)
        hold(batch, key, entry, version, 0);
    return batch->records.len >= BATCH_RECORDS * sizeof(cf_item_record)
               ? cf_entry_batch_write(batch, err)
               : 0;
}

int cf_entry_batch_write(cf_entry_batch *batch, cf_error *err)
{
    cf_item_record *records = (cf_item_record *)batch->records.data;
    size_t count = batch->records.len / sizeof *records;
    const uint8_t *at = batch->bytes.data;

    if (batch->records.failed || batch->bytes.failed)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < count; at += records[i++].value.left) {
        records[i].key.bytes = at;
        records[i].value.at = at += records[i].key.len;
    }
    batch->records.len = batch->bytes.len = 0;
    return cf_item_enter(cf_store_manifest(cf_snapshot_store(batch->draft)), CF_ITEM_ENTRY, records,
                         count, err);
}

void cf_entry_batch_free(cf_entry_batch *batch)
{
    cf_buf_free(&batch->records);
    cf_buf_free(&batch->bytes);
}

int cf_entry_touch_parent(cf_snapshot *draft, uint32_t column, const char *path, cf_error *err)
{
    size_t len = cf_path_parent_len(path);
    cf_entry entry;
    cf_path parent;

    memcpy(parent.text, path, len);
    parent.text[len] = '\0';
    int rc = cf_entry_find(draft, column, parent.text, &entry, err);
    if (rc < 0)
        return rc;
    if (!S_ISDIR(entry.mode))
        return cf_fail(err, rc ? -ENOTDIR : -ENOENT, "there is no directory \"%s\"", parent.text);
    return cf_entry_put(draft, column, parent.text, &entry,
                        &(cf_entry){.mode = entry.mode, .mtime = cf_now()}, err);
}
