/* Lists of data files, and their records in a store. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/remote/files.h"
#include "src/store/transfer.h"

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

static int describe(cf_file_list *list, cf_store *store, uint64_t id, cf_error *err)
{
    cf_file_ref file = {.id = id, .is_local = cf_datafile_size(store, id) >= 0};
    cf_datafile_record record;
    int rc = file.is_local ? cf_datafile_describe(store, id, &record, err)
                           : cf_datafiles_find(cf_store_manifest(store), id, &record, err);

    if (rc < 0)
        return rc;
    if (!file.is_local && (rc == 0 || !record.origin[0]))
        return cf_datafile_gone(id, err);
    if (file.is_local)
        cf_datafile_origin(store, record.origin);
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
            return cf_datafile_gone(list->at[i].id, err);
    return 0;
}

static int enter(const cf_file_ref *file, cf_store *store, bool lazy, cf_error *err)
{
    cf_datafile_record record = {.id = file->id, .size = file->size};

    memcpy(record.hash, file->hash, sizeof record.hash);
    if (lazy)
        snprintf(record.origin, sizeof record.origin, "%s", file->origin);
    return cf_datafile_enter(store, &record, err);
}

int cf_files_enter(const cf_file_list *list, cf_store *store, bool lazy, cf_error *err)
{
    bool moved = false;

    for (size_t i = 0; i < list->count; i++) {
        int rc = enter(&list->at[i], store, lazy, err);
        if (rc < 0)
            return rc;
        moved |= rc == 1;
    }
    return moved ? cf_datafile_sync_entered(store, err) : 0;
}
