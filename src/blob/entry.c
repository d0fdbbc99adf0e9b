#include "src/blob/entry.h"

#include <errno.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/base/io.h"
#include "src/format/report.h"

/* A walk reads this much, then visits it with no query running. */
#define WALK_BYTES (64U << 10)

typedef struct entry_key {
    char bytes[CF_PATH_MAX + CF_NAME_MAX + 3];
    size_t len;
} entry_key;

static const char too_long[] = "is past the limit of 4096 bytes";
static const char name_too_long[] = "has a name past the limit of 255 bytes";
static const char not_utf8[] = "is not UTF-8";

static const char *name_fault(const uint8_t *name, size_t len)
{
    if (len == 2 && name[0] == '.' && name[1] == '.')
        return "escapes the column's directory";
    if (len == 1 && name[0] == '.')
        return "has a \".\" in it; write a/b, not ./a/b";
    if (len == 0)
        return "has a slash too many";
    return len > CF_NAME_MAX ? name_too_long : NULL;
}

const char *cf_path_fault(cf_bytes path)
{
    const char *fault = NULL;

    if (path.left == 0)
        return "is empty";
    if (path.left > CF_PATH_MAX)
        return too_long;
    if (cf_utf8_prefix(path.at, path.left) < path.left)
        return not_utf8;
    if (memchr(path.at, 0, path.left))
        return "has a NUL byte";
    if (path.at[0] == '/')
        return "escapes the column's directory; paths are relative to it";
    for (size_t start = 0, at = 0; !fault && at <= path.left; at++)
        if (at == path.left || path.at[at] == '/') {
            fault = name_fault(path.at + start, at - start);
            start = at + 1;
        }
    return fault;
}

int cf_entry_check_path(const char *path, cf_error *err)
{
    size_t len = strlen(path);
    const char *fault = cf_path_fault(cf_bytes_of(path, len));

    if (!fault)
        return 0;
    int code = fault == too_long || fault == name_too_long ? -ENAMETOOLONG : -EINVAL;
    return cf_fail(err, fault == not_utf8 ? -EILSEQ : code, "the path \"%s\" %s",
                   cf_excerpt_of(path, len).text, fault);
}

bool cf_path_of_cell(const cf_vector *paths, uint32_t row, cf_path *out)
{
    size_t len;

    if (paths->type.kind != CF_STRING || cf_vector_is_null(paths, row))
        return false;
    const uint8_t *bytes = cf_vector_at(paths, row, &len);
    if (cf_path_fault(cf_bytes_of(bytes, len)))
        return false;
    memcpy(out->text, bytes, len);
    out->text[len] = '\0';
    return true;
}

size_t cf_path_parent_len(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? (size_t)(slash - path) : 0;
}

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
    uint64_t time = cf_bytes_varint(&value);
    out->mtime = (int64_t)(time >> 1 ^ -(time & 1));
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
} listing;

static int list_item(void *context, const cf_item *item, cf_error *err)
{
    const listing *list = context;
    cf_entry entry;
    cf_path path;

    int rc = read_item(item, &path, &entry, err);
    return rc < 0 ? rc : list->visit(list->context, path.text + list->prefix, &entry, err);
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

int cf_entry_find(cf_snapshot *snapshot, uint32_t column, const char *path, cf_entry *out,
                  cf_error *err)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_ENTRY, column);
    listing list = {take_first, out, 0};
    entry_key key;

    *out = (cf_entry){0};
    return cf_item_find(&items, key_of_path(&key, path), list_item, &list, err);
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
    listing list = {visit, context, *directory ? strlen(directory) + 1 : 0};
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
    int rc = scan(snapshot, column, &from, &to, &(listing){stop_at_file, &found, 0}, err);
    return rc < 0 ? rc : found;
}

static int gather(void *context, const char *path, const cf_entry *entry, cf_error *err)
{
    cf_buf *held = context;

    cf_buf_add(held, entry, sizeof *entry);
    cf_buf_add(held, path, strlen(path) + 1);
    return held->failed ? cf_check(err, -ENOMEM) : held->len >= WALK_BYTES;
}

/* Returns 1 if the visitor stopped it. */
static int walk_range(cf_snapshot *snapshot, uint32_t column, entry_key *from, const entry_key *to,
                      const listing *list, cf_error *err)
{
    cf_buf held = {0};
    int rc;

    do {
        const char *path = "";
        cf_buf_clear(&held);
        rc = scan(snapshot, column, from, to, &(listing){gather, &held, 0}, err);
        for (size_t at = 0; rc == 0 && at < held.len; at += sizeof(cf_entry) + strlen(path) + 1) {
            cf_entry entry;
            memcpy(&entry, held.data + at, sizeof entry);
            path = (const char *)held.data + at + sizeof entry;
            rc = list->visit(list->context, path, &entry, err);
        }
        key_of_path(from, path);
        key_step_past(from);
    } while (rc == 0 && held.len >= WALK_BYTES);
    cf_buf_free(&held);
    return rc;
}

int cf_entry_walk(cf_snapshot *snapshot, uint32_t column, const char *directory, cf_entry_fn visit,
                  void *context, cf_error *err)
{
    listing list = {visit, context, 0};
    size_t len = strlen(directory);
    entry_key from, to;

    range_of_names(directory, NULL, &from, &to);
    int rc = walk_range(snapshot, column, &from, &to, &list, err);
    /* No UTF-8 has the byte 0xff. */
    key_join(&from, directory, len, len ? '/' : '\1', "");
    key_join(&to, directory, len, len ? '/' + 1 : '\xff', "");
    if (rc == 0)
        rc = walk_range(snapshot, column, &from, &to, &list, err);
    return rc < 0 ? rc : 0;
}

int cf_entry_put(cf_snapshot *draft, uint32_t column, const char *path, cf_entry *entry,
                 cf_error *err)
{
    cf_items items = cf_snapshot_items(draft, CF_ITEM_ENTRY, column);
    cf_buf value = {0};
    entry_key key;

    entry->version = items.version;
    cf_buf_varint(&value, entry->mode);
    cf_buf_varint(&value, (uint64_t)entry->mtime << 1 ^ -(uint64_t)(entry->mtime < 0));
    cf_buf_varint(&value, entry->size);
    cf_buf_varint(&value, entry->content);
    int rc = value.failed
                 ? cf_check(err, -ENOMEM)
                 : cf_item_put(&items, key_of_path(&key, path), value.data, value.len, err);
    cf_buf_free(&value);
    return rc;
}

int cf_entry_end(cf_snapshot *draft, uint32_t column, const char *path, cf_error *err)
{
    cf_items items = cf_snapshot_items(draft, CF_ITEM_ENTRY, column);
    entry_key key;

    return cf_item_end(&items, key_of_path(&key, path), err);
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
    entry.mtime = cf_now();
    return cf_entry_put(draft, column, parent.text, &entry, err);
}
