/* Lists of data files, and their records in a store. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/io.h"
#include "src/remote/files.h"

int cf_file_list_add(cf_file_list *list, const cf_file_ref *file, cf_error *err)
{
    if (list->count == list->cap) {
        size_t cap = 2 * list->cap + 16;
        cf_file_ref *grown = realloc(list->at, cap * sizeof *grown);
        if (!grown)
            return cf_check(err, -ENOMEM);
        list->at = grown;
        list->cap = cap;
    }
    list->at[list->count] = *file;
    if (file->origin && !(list->at[list->count].origin = strdup(file->origin)))
        return cf_check(err, -ENOMEM);
    list->count++;
    return 0;
}

static int by_id(const void *left, const void *right)
{
    const cf_file_ref *a = left, *b = right;

    return (a->id > b->id) - (a->id < b->id);
}

void cf_file_list_sort(cf_file_list *list)
{
    if (list->count > 0)
        qsort(list->at, list->count, sizeof *list->at, by_id);
}

cf_file_ref *cf_file_list_find(const cf_file_list *sorted, uint64_t id)
{
    const cf_file_ref wanted = {.id = id};

    return sorted->count ? bsearch(&wanted, sorted->at, sorted->count, sizeof wanted, by_id) : NULL;
}

void cf_file_list_free(cf_file_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->at[i].origin);
    free(list->at);
    *list = (cf_file_list){0};
}

static int has_gone(uint64_t id, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];

    return cf_fail(err, -ESTALE, "data file %s is missing", cf_datafile_name(id, name));
}

static int describe(cf_file_list *list, cf_store *store, uint64_t id, cf_error *err)
{
    cf_file_ref file = {.id = id, .is_local = cf_datafile_size(store, id) >= 0};
    cf_datafile_record record;
    int rc = file.is_local ? cf_datafile_describe(store, id, &record, err)
                           : cf_datafiles_find(cf_store_manifest(store), id, &record, err);

    if (rc < 0)
        return rc;
    if (!file.is_local && (rc == 0 || !record.origin[0]))
        return has_gone(id, err);
    if (file.is_local)
        snprintf(record.origin, sizeof record.origin, "%.4000s/data", cf_store_path(store));
    file.size = record.size;
    file.origin = record.origin;
    memcpy(file.hash, record.hash, sizeof file.hash);
    return cf_file_list_add(list, &file, err);
}

int cf_file_list_describe(cf_file_list *list, cf_store *store, const cf_idset *ids, cf_error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < ids->cap; i++)
        if (ids->slots[i])
            rc = describe(list, store, ids->slots[i], err);
    cf_file_list_sort(list);
    return rc;
}

int cf_file_list_confirm(const cf_file_list *list, cf_store *store, cf_error *err)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i].is_local && cf_datafile_size(store, list->at[i].id) < 0)
            return has_gone(list->at[i].id, err);
    return 0;
}

static int enter(const cf_file_ref *file, cf_store *store, bool lazy, bool *moved, cf_error *err)
{
    cf_datafile_record record;
    char name[CF_DATAFILE_NAME_MAX];
    int64_t size = cf_datafile_size(store, file->id);
    int known = cf_datafiles_find(cf_store_manifest(store), file->id, &record, err);

    cf_datafile_name(file->id, name);
    if (known < 0)
        return known;
    if ((known && memcmp(record.hash, file->hash, sizeof file->hash) != 0) ||
        (size >= 0 && (uint64_t)size != file->size))
        return cf_fail(err, -EIO, "the target has other bytes as data file %s", name);
    if (size < 0 && !lazy) {
        if (renameat(cf_store_folder(store, CF_FOLDER_STAGING), name,
                     cf_store_folder(store, CF_FOLDER_DATA), name) < 0)
            return errno == ENOENT ? has_gone(file->id, err) : cf_fail_errno(err, "%s", name);
        *moved = true;
    }
    record.id = file->id;
    record.size = file->size;
    memcpy(record.hash, file->hash, sizeof record.hash);
    snprintf(record.origin, sizeof record.origin, "%s", size < 0 && lazy ? file->origin : "");
    return cf_datafiles_put(cf_store_manifest(store), &record, err);
}

int cf_files_enter(const cf_file_list *list, cf_store *store, bool lazy, cf_error *err)
{
    bool moved = false;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < list->count; i++)
        rc = enter(&list->at[i], store, lazy, &moved, err);
    return rc < 0 || !moved ? rc
                            : cf_check(err, cf_io_sync(cf_store_folder(store, CF_FOLDER_DATA)));
}
