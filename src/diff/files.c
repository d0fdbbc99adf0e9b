#include "src/diff/files.h"

#include <string.h>
#include <sys/stat.h>

#include "src/base/hex.h"
#include "src/blob/content.h"
#include "src/blob/entry.h"

static int add_path(void *paths, const char *path, const cf_entry *entry, cf_error *err)
{
    int rc = S_ISDIR(entry->mode) ? 0 : cf_idset_add(paths, cf_diff_path_hash(path, strlen(path)));

    return cf_check(err, CF_MIN(rc, 0));
}

static int add_changed(void *paths, const char *path, const cf_entry *old, const cf_entry *new,
                       cf_error *err)
{
    if (old && new && old->content == new->content && S_ISDIR(old->mode) == S_ISDIR(new->mode))
        return 0;
    return add_path(paths, path, old && !S_ISDIR(old->mode) ? old : new ? new : old, err);
}

int cf_diff_changed_paths(const cf_diff_columns *columns, cf_idset *out, cf_error *err)
{
    cf_snapshot *from = columns->sides[CF_JOIN_OLD], *to = columns->sides[CF_JOIN_NEW];
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < columns->schema.count; i++) {
        const cf_field *old = columns->each[i].fields[CF_JOIN_OLD],
                       *new = columns->each[i].fields[CF_JOIN_NEW];
        if (cf_diff_is_blob(old) && cf_diff_is_blob(new))
            rc = cf_entry_diff(from, old->id, to, new->id, add_changed, out, err);
        else if (cf_diff_is_blob(old))
            rc = cf_entry_walk(from, old->id, "", add_path, out, err);
        else if (cf_diff_is_blob(new))
            rc = cf_entry_walk(to, new->id, "", add_path, out, err);
    }
    return rc;
}

static int push_hash(cf_snapshot *snapshot, const cf_field *field, const char *path, cf_vector *out,
                     cf_error *err)
{
    char text[2 * CF_SHA256_BYTES + 1];
    uint8_t digest[CF_SHA256_BYTES];
    cf_entry entry;
    int rc = path ? cf_entry_find_file(snapshot, field->id, path, &entry, err) : 0;

    if (rc <= 0)
        return rc < 0 ? rc : cf_check(err, cf_vector_push_nulls(out, 1));
    if ((rc = cf_content_digest(cf_snapshot_store(snapshot), entry.content, digest, err)) < 0)
        return cf_fail_in(err, rc, "%s: %s/%s", cf_snapshot_name(snapshot), field->name, path);
    cf_hex(digest, sizeof digest, text);
    return cf_check(err, cf_vector_push(out, text, sizeof text - 1));
}

int cf_diff_hash_files(const cf_diff_columns *columns, size_t path, const cf_diff_block *block,
                       cf_error *err)
{
    cf_batch *rows = block->rows;
    cf_path name;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < rows->count; i++) {
        const cf_field *field = columns->each[i].fields[block->side];
        if (!cf_diff_is_blob(field))
            continue;
        cf_vector_reset(&rows->columns[i], columns->schema.fields[i].type);
        for (uint32_t row = 0; rc == 0 && row < rows->rows; row++)
            rc = push_hash(columns->sides[block->side], field,
                           cf_path_of_cell(&rows->columns[path], row, &name) ? name.text : NULL,
                           &rows->columns[i], err);
    }
    return rc;
}
