#include "src/store/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "src/base/io.h"

cf_datafile_path cf_datafile_path_in(const char *folder, uint64_t id)
{
    char name[CF_DATAFILE_NAME_MAX];
    cf_datafile_path path;

    snprintf(path.text, sizeof path.text, "%s/%s", folder, cf_datafile_name(id, name));
    return path;
}

uint64_t cf_datafile_id_named(const char *name)
{
    char spelled[CF_DATAFILE_NAME_MAX];
    uint64_t id = strtoull(name, NULL, 16);

    return strcmp(cf_datafile_name(id, spelled), name) == 0 ? id : 0;
}

void cf_datafile_origin(const cf_store *store, char out[CF_ORIGIN_MAX])
{
    snprintf(out, CF_ORIGIN_MAX, "%.4000s/data", cf_store_path(store));
}

int cf_datafile_gone(uint64_t id, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];

    return cf_fail(err, -ESTALE, "data file %s is missing", cf_datafile_name(id, name));
}

int cf_datafile_open_staged(cf_store *store, uint64_t id, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];
    int fd =
        cf_store_open_file(store, CF_FOLDER_STAGING, cf_datafile_name(id, name), O_RDWR | O_CREAT);
    int rc = fd < 0 ? fd : flock(fd, LOCK_EX) < 0 ? -errno : 0;

    if (rc == 0)
        return fd;
    cf_io_close(fd);
    return cf_fail_in(err, cf_check(err, rc), "%s/staging/%s", cf_store_path(store), name);
}

/* Closing alone would leave the lock to a forked child. */
void cf_datafile_close_staged(int fd)
{
    if (fd >= 0)
        flock(fd, LOCK_UN);
    cf_io_close(fd);
}

int cf_datafile_enter(cf_store *store, const cf_datafile_record *file, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(store);
    char name[CF_DATAFILE_NAME_MAX];
    cf_datafile_record record;
    int64_t size = cf_datafile_size(store, file->id);
    bool is_here = size >= 0, moves = !is_here && !file->origin[0];
    int known = cf_datafiles_find(manifest, file->id, &record, err);

    cf_datafile_name(file->id, name);
    if (known < 0)
        return known;
    if ((known && memcmp(record.hash, file->hash, sizeof file->hash) != 0) ||
        (is_here && (uint64_t)size != file->size))
        return cf_fail(err, -EIO, "the target has other bytes as data file %s", name);
    if (moves && renameat(cf_store_folder(store, CF_FOLDER_STAGING), name,
                          cf_store_folder(store, CF_FOLDER_DATA), name) < 0)
        return errno == ENOENT ? cf_datafile_gone(file->id, err) : cf_fail_errno(err, "%s", name);
    record = *file;
    if (is_here)
        record.origin[0] = '\0';
    int rc = cf_datafiles_put(manifest, &record, err);
    return rc < 0 ? rc : moves;
}

int cf_datafile_sync_entered(cf_store *store, cf_error *err)
{
    return cf_check(err, cf_io_sync(cf_store_folder(store, CF_FOLDER_DATA)));
}
