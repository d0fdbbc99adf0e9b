/* Gathering the files below a directory, in order of name. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/cancel.h"
#include "src/base/io.h"
#include "src/files/gather.h"

#define READ_BYTES ((size_t)1 << 20)
#define BLOCK_BYTES 512 /* the unit of st_blocks */

typedef struct walk {
    cf_gather *gather;
    struct stat store;
    char path[CF_PATH_MAX + CF_NAME_MAX + 3];
    uint8_t bytes[READ_BYTES];
} walk;

static int cannot_read(const walk *w, cf_error *err)
{
    return cf_fail_errno(err, "cannot read %s", *w->path ? w->path : "it");
}

static cf_entry entry_of(const struct stat *status)
{
    return (cf_entry){.mode = status->st_mode,
                      .mtime = cf_gather_time(status->st_mtim.tv_sec, status->st_mtim.tv_nsec)};
}

/* Passes over the hole at *offset, if there is one. */
static int skip_hole(walk *w, int fd, const struct stat *status, uint64_t *offset, cf_error *err)
{
    off_t data = lseek(fd, (off_t)*offset, SEEK_DATA);
    uint64_t start = *offset;

    if (data < 0 && errno == ENXIO)
        data = status->st_size;
    if (data <= (off_t)start)
        return 0;
    *offset = (uint64_t)data;
    return cf_content_add_zeros(w->gather->set->writer, *offset - start, err);
}

static int read_file(walk *w, int fd, const struct stat *status, cf_error *err)
{
    cf_file_set *set = w->gather->set;
    bool sparse = status->st_blocks * BLOCK_BYTES + (off_t)READ_BYTES < status->st_size;
    cf_entry entry = entry_of(status);
    int rc = cf_file_set_begin(set, w->path, (uint64_t)status->st_size, err);

    while (rc == 0 && (!sparse || (rc = skip_hole(w, fd, status, &entry.size, err)) == 0)) {
        ssize_t got = pread(fd, w->bytes, READ_BYTES, (off_t)entry.size);
        if (got < 0 && errno != EINTR)
            return cannot_read(w, err);
        if (got < 0)
            continue;
        entry.size += (uint64_t)got;
        *w->gather->done += (uint64_t)got;
        rc = cf_content_add(set->writer, cf_bytes_of(w->bytes, (size_t)got), err);
        if (got == 0 || ((size_t)got < READ_BYTES && entry.size == (uint64_t)status->st_size))
            break;
    }
    return rc < 0 ? rc : cf_file_set_end(set, w->path, entry, err);
}

static int read_link(walk *w, int parent, const char *name, const struct stat *status,
                     cf_error *err)
{
    ssize_t len = readlinkat(parent, name, (char *)w->bytes, CF_PATH_MAX);
    cf_entry entry = entry_of(status);

    entry.size = (uint64_t)len;
    return len < 0 ? cannot_read(w, err)
                   : cf_file_set_add_bytes(w->gather->set, w->path, entry, w->bytes, err);
}

static int read_directory(walk *w, int fd, cf_error *err);

static int read_opened(walk *w, int fd, cf_error *err)
{
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return cannot_read(w, err);
    if (S_ISREG(status.st_mode))
        return read_file(w, fd, &status, err);
    if (!S_ISDIR(status.st_mode))
        return cf_fail(err, -EIO, "%s changed while it was read", w->path);
    if (status.st_dev == w->store.st_dev && status.st_ino == w->store.st_ino)
        return cf_gather_skip(w->gather, w->path, "the store itself", err);
    int rc = cf_file_set_add(w->gather->set, w->path, entry_of(&status), err);
    return rc < 0 ? rc : read_directory(w, fd, err);
}

/* `listed` is the listing's type as a byte, and then the name. */
static int read_name(walk *w, int parent, const char *listed, cf_error *err)
{
    const char *name = listed + 1;
    struct stat status = {.st_mode = DTTOIF((mode_t)listed[0])};

    if (listed[0] != DT_REG && listed[0] != DT_DIR &&
        fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return cannot_read(w, err);
    if (S_ISLNK(status.st_mode))
        return read_link(w, parent, name, &status, err);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return cf_gather_skip(w->gather, w->path, "a device, pipe or socket", err);
    int fd = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    int rc = read_opened(w, fd, err);
    cf_io_close(fd);
    return rc;
}

static int compare_names(const void *a, const void *b, void *names)
{
    return strcmp((const char *)names + *(const size_t *)a + 1,
                  (const char *)names + *(const size_t *)b + 1);
}

static int list(walk *w, int fd, cf_buf *names, cf_buf *starts, cf_error *err)
{
    int own = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = own < 0 ? NULL : fdopendir(own);
    const struct dirent *name;

    if (!listing) {
        cf_io_close(own);
        return cannot_read(w, err);
    }
    for (errno = 0; (name = readdir(listing)); errno = 0) {
        if (strcmp(name->d_name, ".") == 0 || strcmp(name->d_name, "..") == 0)
            continue;
        cf_buf_add(starts, &names->len, sizeof names->len);
        cf_buf_byte(names, name->d_type);
        cf_buf_add(names, name->d_name, strlen(name->d_name) + 1);
    }
    int rc =
        errno ? cannot_read(w, err) : cf_check(err, names->failed || starts->failed ? -ENOMEM : 0);
    closedir(listing);
    if (rc == 0 && starts->len > 0)
        qsort_r(starts->data, starts->len / sizeof(size_t), sizeof(size_t), compare_names,
                names->data);
    return rc;
}

static int read_directory(walk *w, int fd, cf_error *err)
{
    size_t len = strlen(w->path);
    cf_buf names = {0}, starts = {0};
    int rc = list(w, fd, &names, &starts, err);

    for (size_t i = 0;
         rc == 0 && i < starts.len / sizeof(size_t) && (rc = cf_cancel_check(err)) == 0; i++) {
        const char *listed = (const char *)names.data + ((const size_t *)starts.data)[i];
        size_t name_len = strnlen(listed + 1, CF_NAME_MAX + 1);
        w->path[len] = '/';
        *(char *)mempcpy(w->path + len + (len > 0), listed + 1, name_len) = '\0';
        rc = read_name(w, fd, listed, err);
    }
    cf_buf_free(&names);
    cf_buf_free(&starts);
    return rc;
}

int cf_gather_directory(cf_gather *gather, cf_store *store, int fd, cf_error *err)
{
    walk *w = malloc(sizeof *w);
    struct stat status;

    if (!w)
        return cf_check(err, -ENOMEM);
    w->gather = gather;
    w->path[0] = '\0';
    int rc = fstat(cf_store_folder(store, CF_FOLDER_ROOT), &w->store) < 0 || fstat(fd, &status) < 0
                 ? cannot_read(w, err)
                 : 0;
    if (rc == 0 && status.st_dev == w->store.st_dev && status.st_ino == w->store.st_ino)
        rc = cf_fail(err, -EINVAL, "it is the store itself");
    if (rc == 0)
        rc = read_directory(w, fd, err);
    free(w);
    return rc;
}
