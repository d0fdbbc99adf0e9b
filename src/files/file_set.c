/* Gathering a set of files. */
#include "src/files/file_set.h"

#include <errno.h>
#include <string.h>
#include <xxhash.h>

#include "src/base/io.h"
#include "src/files/file_rows.h"

#define SLOTS_MIN 1024
#define DIRECTORY_MODE (S_IFDIR | 0755)

size_t cf_file_set_count(const cf_file_set *set)
{
    return set->files.len / sizeof(cf_set_file);
}

cf_set_file *cf_file_set_at(const cf_file_set *set, size_t index)
{
    return (cf_set_file *)set->files.data + index;
}

const char *cf_file_set_path(const cf_file_set *set, const cf_set_file *file)
{
    return (const char *)set->paths.data + file->path_at;
}

/* The slot that has a path, or would have. */
static uint32_t *slot_of(const cf_file_set *set, const char *path, size_t len)
{
    uint32_t *slots = (uint32_t *)set->slots.data;
    size_t mask = set->slots.len / sizeof *slots - 1, at = XXH3_64bits(path, len) & mask;

    for (; slots[at] != 0; at = (at + 1) & mask) {
        const char *there = cf_file_set_path(set, cf_file_set_at(set, slots[at] - 1));
        if (strncmp(there, path, len) == 0 && there[len] == '\0')
            break;
    }
    return &slots[at];
}

cf_set_file *cf_file_set_find(const cf_file_set *set, const char *path, size_t len)
{
    uint32_t number = set->slots.len ? *slot_of(set, path, len) : 0;

    return number ? cf_file_set_at(set, number - 1) : NULL;
}

static int grow(cf_file_set *set)
{
    size_t len = CF_MAX(2 * set->slots.len, SLOTS_MIN * sizeof(uint32_t));

    cf_buf_free(&set->slots);
    if (cf_file_set_count(set) >= INT32_MAX || cf_buf_reserve(&set->slots, len) < 0)
        return -ENOMEM;
    memset(set->slots.data, 0, set->slots.len = len);
    for (uint32_t i = 0; i < cf_file_set_count(set); i++) {
        const char *path = cf_file_set_path(set, cf_file_set_at(set, i));
        *slot_of(set, path, strlen(path)) = i + 1;
    }
    return 0;
}

static int append(cf_file_set *set, const char *path, size_t len, cf_set_file file, cf_error *err)
{
    file.path_at = set->paths.len;
    if ((2 * cf_file_set_count(set) >= set->slots.len / sizeof(uint32_t) && grow(set) < 0) ||
        cf_buf_add(&set->paths, path, len) < 0 || cf_buf_byte(&set->paths, 0) < 0 ||
        cf_buf_add(&set->files, &file, sizeof file) < 0)
        return cf_check(err, -ENOMEM);
    *slot_of(set, path, len) = (uint32_t)cf_file_set_count(set);
    return 0;
}

static int imply(cf_file_set *set, const char *path, size_t len, cf_error *err)
{
    return append(set, path, len,
                  (cf_set_file){.mode = DIRECTORY_MODE, .mtime = cf_now(), .implied = true}, err);
}

static int refuse_clash(const char *path, size_t len, cf_error *err)
{
    return cf_fail(err, -EINVAL, "\"%.*s\" is given both as a directory and as a file or symlink",
                   (int)len, path);
}

static int imply_parents(cf_file_set *set, const char *path, cf_error *err)
{
    const cf_set_file *known = cf_file_set_find(set, path, cf_path_parent_len(path));
    int rc = 0;

    if (known && S_ISDIR(known->mode))
        return 0;
    for (const char *slash = path; rc == 0 && (slash = strchr(slash + 1, '/'));) {
        size_t len = (size_t)(slash - path);
        if (!(known = cf_file_set_find(set, path, len)))
            rc = imply(set, path, len, err);
        else if (!S_ISDIR(known->mode))
            rc = refuse_clash(path, len, err);
    }
    return rc;
}

int cf_file_set_add(cf_file_set *set, const char *path, cf_entry entry, cf_error *err)
{
    cf_set_file file = {
        .size = entry.size, .content = entry.content, .mtime = entry.mtime, .mode = entry.mode};
    size_t len = strlen(path);
    int rc = cf_entry_check_path(path, err);

    if (rc < 0 || (rc = imply_parents(set, path, err)) < 0)
        return rc;
    cf_set_file *earlier = cf_file_set_find(set, path, len);
    if (!earlier)
        return append(set, path, len, file, err);
    if (S_ISDIR(earlier->mode) != S_ISDIR(file.mode))
        return refuse_clash(path, len, err);
    file.path_at = earlier->path_at;
    *earlier = file;
    return 0;
}

int cf_file_set_begin(cf_file_set *set, const char *path, uint64_t size, cf_error *err)
{
    cf_entry previous = {0};
    int rc = set->stored ? cf_entry_finder_find(&set->finder, cf_bytes_of(path, strlen(path)),
                                                &previous, err)
                         : 0;

    set->hints.previous = previous.content;
    set->hints.name = cf_name_hint(path);
    return rc < 0 ? rc : cf_content_begin(set->writer, &set->hints, size, err);
}

int cf_file_set_end(cf_file_set *set, const char *path, cf_entry entry, cf_error *err)
{
    int rc = cf_content_end(set->writer, &entry.content, err);

    if (entry.content != CF_CONTENT_EMPTY)
        set->hints.neighbour = entry.content;
    return rc < 0 ? rc : cf_file_set_add(set, path, entry, err);
}

int cf_file_set_add_bytes(cf_file_set *set, const char *path, cf_entry entry, const void *bytes,
                          cf_error *err)
{
    int rc = cf_file_set_begin(set, path, entry.size, err);

    if (rc == 0)
        rc = cf_content_add(set->writer, cf_bytes_of(bytes, entry.size), err);
    return rc < 0 ? rc : cf_file_set_end(set, path, entry, err);
}

int cf_file_set_open(cf_file_set *set, cf_content_writer *writer, cf_snapshot *stored,
                     const char *column, cf_error *err)
{
    const cf_field *field = stored ? cf_schema_find(cf_snapshot_schema(stored), column) : NULL;
    cf_entry last = {0};

    *set =
        (cf_file_set){.writer = writer, .hints.depth = field ? field->delta_depth : CF_DELTA_DEPTH};
    int rc = field ? cf_blob_column_find(stored, column, &field, err)
                   : cf_blob_column_check(column, err);
    if (rc == 0 && field) {
        set->stored = stored;
        set->finder = cf_entry_finder(stored, field->id);
        rc = cf_file_of_last_row(stored, field->id, &last, err);
        set->hints.neighbour = last.content;
    }
    return rc < 0 ? rc : imply(set, "", 0, err);
}

void cf_file_set_free(cf_file_set *set)
{
    cf_item_finder_free(&set->finder);
    cf_buf_free(&set->files);
    cf_buf_free(&set->paths);
    cf_buf_free(&set->slots);
}
