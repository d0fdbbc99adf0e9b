/* Gathering the members of a tar or a zip, through libarchive. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/cancel.h"
#include "src/base/io.h"
#include "src/base/spool.h"
#include "src/files/gather.h"
#include "src/format/report.h"

#define READ_BYTES ((size_t)256 << 10)
#define TAR_BLOCK 512
#define ZIP_MAGIC "PK"

typedef struct reading {
    cf_gather *gather;
    struct archive *archive;
    int fd;
    /* A zip is read from its end, so it is spooled. A tar is read as it comes. */
    cf_spool *zip;
    uint64_t offset;
    int failed; /* reading the input did */
    cf_error *err;
    size_t held; /* of `bytes`, from the look at the start */
    uint8_t bytes[READ_BYTES];
} reading;

/* Adds to what is held. Returns how much, or -errno. */
static ssize_t read_more(reading *r)
{
    ssize_t got;

    while ((got = read(r->fd, r->bytes + r->held, READ_BYTES - r->held)) < 0)
        if (errno != EINTR || cf_cancelled())
            return r->failed = cf_fail_errno(r->err, "cannot read it");
    r->held += (size_t)got;
    return got;
}

static la_ssize_t give_bytes(struct archive *archive, void *context, const void **out)
{
    reading *r = context;

    (void)archive;
    if (r->zip)
        r->failed = cf_spool_peek(r->zip, r->offset, r->bytes, READ_BYTES, &r->held, r->err);
    else if (r->held == 0)
        read_more(r);
    size_t len = r->held;
    r->offset += len;
    r->held = 0;
    *out = r->bytes;
    return r->failed < 0 ? ARCHIVE_FATAL : (la_ssize_t)len;
}

static la_int64_t seek_zip(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    reading *r = context;

    (void)archive;
    r->offset = (uint64_t)offset + (whence == SEEK_END   ? cf_spool_size(r->zip)
                                    : whence == SEEK_CUR ? r->offset
                                                         : 0);
    return r->offset > INT64_MAX ? ARCHIVE_FATAL : (la_int64_t)r->offset;
}

static int spool_zip(reading *r, int directory)
{
    if (lseek(r->fd, -(off_t)r->held, SEEK_CUR) >= 0)
        return cf_spool_from_fd(directory, r->fd, &r->zip, r->err);
    int rc = cf_spool_new(directory, &r->zip, r->err);
    while (rc == 0 && r->held > 0) {
        rc = cf_spool_write(r->zip, cf_spool_size(r->zip), r->bytes, r->held, r->err);
        r->held = 0;
        if (rc == 0 && read_more(r) < 0)
            rc = r->failed;
    }
    return rc;
}

static int archive_failed(const reading *r, const char *where)
{
    const char *why = archive_error_string(r->archive);

    return r->failed < 0 ? r->failed
                         : cf_fail(r->err, -EINVAL, "%s: %s", where, why ? why : "it is damaged");
}

/* Filters are named one by one, since the others would start programs. */
static int open_archive(reading *r)
{
    static int (*const filters[])(struct archive *) = {
        archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
        archive_read_support_filter_xz, archive_read_support_filter_zstd,
        archive_read_support_filter_lz4};

    if (!(r->archive = archive_read_new()))
        return cf_check(r->err, -ENOMEM);
    if (r->zip) {
        archive_read_support_format_zip_seekable(r->archive);
        archive_read_set_seek_callback(r->archive, seek_zip);
    } else {
        archive_read_support_format_tar(r->archive);
        for (size_t i = 0; i < CF_COUNT(filters); i++)
            filters[i](r->archive);
    }
    if (archive_read_open(r->archive, r, NULL, give_bytes, NULL) == ARCHIVE_OK)
        return 0;
    return archive_failed(r, "it is no directory, tar or whole zip");
}

static int refuse(const reading *r, const char *member, const char *why)
{
    return cf_fail(r->err, -EINVAL, "the member \"%s\" %s",
                   cf_excerpt_of(member, strlen(member)).text, why);
}

static bool is_name(const char *at, size_t len, const char *name)
{
    return len == strlen(name) && memcmp(at, name, len) == 0;
}

/* Leaves out each "." and needless slash. Returns why the name cannot be a path, or NULL. */
static const char *tidy(const char *name, cf_path *out)
{
    size_t used = 0;

    if (*name == '/')
        return "points outside the column";
    for (size_t len; *name; name += len + (name[len] == '/')) {
        len = strcspn(name, "/");
        if (is_name(name, len, ".."))
            return "points outside the column";
        if (len == 0 || is_name(name, len, "."))
            continue;
        if (used + (used > 0) + len > CF_PATH_MAX)
            return "has a path past the limit of 4096 bytes";
        if (used > 0)
            out->text[used++] = '/';
        memcpy(out->text + used, name, len);
        used += len;
    }
    out->text[used] = '\0';
    return NULL;
}

/* A ".." after a name may follow another symlink, so only those at the start are counted on. */
static bool stays_inside(const char *path, const char *target)
{
    size_t depth = 0;

    for (; *path; path++)
        depth += *path == '/';
    if (*target == '/')
        return false;
    for (size_t len; *target; target += len + (target[len] == '/')) {
        len = strcspn(target, "/");
        if (is_name(target, len, "..") && depth-- == 0)
            return false;
        if (len > 0 && !is_name(target, len, "..") && !is_name(target, len, "."))
            depth = 0;
    }
    return true;
}

static int read_file(reading *r, const char *path, cf_entry entry, uint64_t size)
{
    cf_file_set *set = r->gather->set;
    la_int64_t offset = 0;
    const void *bytes;
    size_t len;
    int rc = cf_file_set_begin(set, path, size, r->err), status = ARCHIVE_OK;

    while (rc == 0 &&
           (status = archive_read_data_block(r->archive, &bytes, &len, &offset)) == ARCHIVE_OK) {
        if (len == 0)
            continue;
        if (offset < (la_int64_t)entry.size || len > INT64_MAX - (uint64_t)offset)
            return refuse(r, path, "has its parts out of order");
        if ((rc = cf_content_add_zeros(set->writer, (uint64_t)offset - entry.size, r->err)) == 0)
            rc = cf_content_add(set->writer, cf_bytes_of(bytes, len), r->err);
        entry.size = (uint64_t)offset + len;
        *r->gather->done += len;
    }
    if (rc == 0 && status != ARCHIVE_EOF)
        return archive_failed(r, path);
    if (rc == 0 && size > entry.size)
        rc = r->zip ? refuse(r, path, "is cut short")
                    : cf_content_add_zeros(set->writer, size - entry.size, r->err);
    entry.size = CF_MAX(entry.size, size);
    return rc < 0 ? rc : cf_file_set_end(set, path, entry, r->err);
}

static int read_symlink(reading *r, const char *path, cf_entry entry, const char *target)
{
    entry.mode = S_IFLNK | 0777;
    entry.size = target ? strlen(target) : 0;
    if (entry.size == 0 || entry.size >= CF_PATH_MAX)
        return refuse(r, path, "is a symlink with an empty or overlong target");
    if (!stays_inside(path, target))
        return refuse(r, path, "is a symlink that points outside the column");
    return cf_file_set_add_bytes(r->gather->set, path, entry, target, r->err);
}

/* A symlink's target would mean something else in another directory. */
static int read_hard_link(reading *r, const char *path, const char *name)
{
    cf_path target;

    if (tidy(name, &target))
        return refuse(r, path, "is a hard link that points outside the column");
    const cf_set_file *file = cf_file_set_find(r->gather->set, target.text, strlen(target.text));
    size_t parent = cf_path_parent_len(path);
    bool beside =
        cf_path_parent_len(target.text) == parent && strncmp(path, target.text, parent) == 0;
    if (!file || S_ISDIR(file->mode) || (S_ISLNK(file->mode) && !beside))
        return refuse(r, path, "is a hard link to no earlier file of the archive");
    return cf_file_set_add(
        r->gather->set, path,
        (cf_entry){file->mode, file->mtime, file->size, .content = file->content}, r->err);
}

static int read_member(reading *r, struct archive_entry *member)
{
    const char *name = archive_entry_pathname(member);
    cf_entry entry = {
        .mode = archive_entry_mode(member),
        .mtime = cf_gather_time(archive_entry_mtime(member), archive_entry_mtime_nsec(member))};
    cf_path path;
    const char *fault = name ? tidy(name, &path) : "has a name that is not UTF-8";

    if (fault)
        return refuse(r, name ? name : "?", fault);
    if (archive_entry_hardlink(member))
        return read_hard_link(r, path.text, archive_entry_hardlink(member));
    if (S_ISDIR(entry.mode))
        return *path.text ? cf_file_set_add(r->gather->set, path.text, entry, r->err) : 0;
    if (S_ISLNK(entry.mode))
        return read_symlink(r, path.text, entry, archive_entry_symlink(member));
    if (!S_ISREG(entry.mode))
        return cf_gather_skip(r->gather, path.text, "a device, pipe or socket", r->err);
    /* Some writers of zips give a file no permissions. */
    if (r->zip && !(entry.mode & S_IRUSR))
        entry.mode |= 0644;
    return read_file(r, path.text, entry, (uint64_t)CF_MAX(archive_entry_size(member), 0));
}

static int read_members(reading *r)
{
    struct archive_entry *member;
    int rc = open_archive(r), status = ARCHIVE_OK;

    /* A warning says that a name could not be converted, and it then comes as it was written. */
    while (rc == 0 && (rc = cf_cancel_check(r->err)) == 0 &&
           ((status = archive_read_next_header(r->archive, &member)) == ARCHIVE_OK ||
            status == ARCHIVE_WARN))
        rc = read_member(r, member);
    if (rc == 0 && status != ARCHIVE_EOF)
        return archive_failed(r, "the archive is damaged");
    if (rc == 0 && !r->zip &&
        archive_filter_bytes(r->archive, 0) - archive_read_header_position(r->archive) < TAR_BLOCK)
        return cf_fail(r->err, -EINVAL, "the archive is cut short: it lacks tar's end mark");
    return rc;
}

/* libarchive converts names to the thread's locale. A zip's need one that is UTF-8; in the plain
 * one, a tar's stay the bytes that they are. */
static int read_in_locale(reading *r)
{
    locale_t own = newlocale(LC_CTYPE_MASK, r->zip ? "C.UTF-8" : "C", NULL);
    locale_t before = own ? uselocale(own) : NULL;
    int rc = read_members(r);

    archive_read_free(r->archive);
    if (own) {
        uselocale(before);
        freelocale(own);
    }
    return rc;
}

int cf_gather_archive(cf_gather *gather, cf_store *store, int fd, cf_error *err)
{
    reading *r = calloc(1, sizeof *r);

    if (!r)
        return cf_check(err, -ENOMEM);
    r->gather = gather;
    r->fd = fd;
    r->err = err;
    while (r->held < TAR_BLOCK && read_more(r) > 0)
        continue;
    /* The letters are followed by a control character, which the name in a tar's header is not. */
    bool is_zip = r->held >= 4 && memcmp(r->bytes, ZIP_MAGIC, 2) == 0 && r->bytes[2] > 0 &&
                  r->bytes[2] < '\t';
    int rc =
        r->failed == 0 && is_zip ? spool_zip(r, cf_store_folder(store, CF_FOLDER_TMP)) : r->failed;
    if (rc == 0)
        rc = read_in_locale(r);
    /* The writer of a pipe would be killed if the padding after the end were left unread. */
    for (r->held = 0; rc == 0 && !r->zip && read_more(r) > 0;)
        r->held = 0;
    cf_spool_free(r->zip);
    free(r);
    return rc;
}
