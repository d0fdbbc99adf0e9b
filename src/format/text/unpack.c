/* libarchive unpacks all but gzip. It does not check gzip's CRC, so damage would pass for data. */
#include "src/format/text/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "src/format/identify.h"
#include "src/format/report.h"

#define PACKED_BYTES (128U << 10)
#define GZIP_WINDOW (16 + MAX_WBITS)

struct cf_unpack {
    cf_spool *input;
    cf_compression compression;
    uint64_t offset;
    uint8_t *packed;
    cf_error failure; /* of the input, which libarchive cannot carry */

    z_stream gzip;
    bool whole; /* the bytes so far end a gzip member */

    struct archive *archive; /* NULL until the first read */
    size_t place, files;     /* of a zip's table among its entries; how many files it has */
    char member[CF_NAME_MAX + 1];
};

static int fetch(cf_unpack *unpack, void *buf, size_t len, size_t *got, cf_error *err)
{
    int rc = cf_spool_read(unpack->input, unpack->offset, buf, len, got, err);

    unpack->offset += *got;
    return rc;
}

static int refuse(const cf_unpack *unpack, const char *damage, cf_error *err)
{
    const char *title = cf_packing_of(unpack->compression)->title;

    if (!damage)
        return cf_fail(err, -EINVAL, "the %s data is truncated; fetch or compress it again", title);
    return cf_fail(err, -EINVAL,
                   "the %s data is truncated, damaged or beyond a limit (%s); fetch it again, or "
                   "unpack it first",
                   title, damage);
}

/* Tapes pad a file with zeros, and scripts with a newline. */
static bool is_padding(uint8_t byte)
{
    return byte == 0 || byte == '\n' || byte == '\r';
}

static int step_gzip(cf_unpack *unpack, cf_error *err)
{
    z_stream *gzip = &unpack->gzip;

    if (unpack->whole) {
        for (; gzip->avail_in && is_padding(*gzip->next_in); gzip->avail_in--)
            gzip->next_in++;
        if (!gzip->avail_in)
            return 0;
        inflateReset(gzip);
    }
    int rc = inflate(gzip, Z_NO_FLUSH);
    unpack->whole = rc == Z_STREAM_END;
    if (rc == Z_MEM_ERROR)
        return cf_check(err, -ENOMEM);
    if (rc != Z_OK && rc != Z_STREAM_END && rc != Z_BUF_ERROR)
        return cf_fail(err, -EINVAL, "the gzip data is damaged (%s); fetch or compress it again",
                       gzip->msg ? gzip->msg : zError(rc));
    return 0;
}

static int read_gzip(cf_unpack *unpack, void *buf, size_t len, size_t *got, cf_error *err)
{
    z_stream *gzip = &unpack->gzip;
    int rc = 0;

    gzip->next_out = buf;
    gzip->avail_out = (uInt)len;
    while (rc == 0 && gzip->avail_out) {
        size_t held = gzip->avail_in, room = gzip->avail_out;
        if (!held) {
            rc = fetch(unpack, unpack->packed, PACKED_BYTES, &held, err);
            gzip->next_in = unpack->packed;
            gzip->avail_in = (uInt)held;
        }
        if (rc < 0 || (!held && unpack->whole))
            break;
        rc = step_gzip(unpack, err);
        if (rc == 0 && !held && gzip->avail_out == room && !unpack->whole)
            rc = refuse(unpack, NULL, err);
    }
    *got = len - gzip->avail_out;
    return rc;
}

static la_ssize_t supply(struct archive *archive, void *context, const void **bytes)
{
    cf_unpack *unpack = context;
    size_t got = 0;

    (void)archive;
    *bytes = unpack->packed;
    return fetch(unpack, unpack->packed, PACKED_BYTES, &got, &unpack->failure) < 0
               ? ARCHIVE_FATAL
               : (la_ssize_t)got;
}

static int fail_archive(const cf_unpack *unpack, cf_error *err)
{
    const char *cause = archive_error_string(unpack->archive);

    if (unpack->failure.code)
        return cf_fail(err, unpack->failure.code, "%s", unpack->failure.message);
    if (archive_errno(unpack->archive) == ENOMEM)
        return cf_check(err, -ENOMEM);
    return refuse(unpack, cause ? cf_excerpt_of(cause, strcspn(cause, "\n")).text : NULL, err);
}

static int start_archive(cf_unpack *unpack, cf_error *err)
{
    struct archive *archive = unpack->archive = archive_read_new();

    if (!archive)
        return cf_check(err, -ENOMEM);
    if (unpack->compression == CF_ZIP) {
        archive_read_support_format_zip_streamable(archive);
    } else {
        archive_read_support_filter_zstd(archive);
        archive_read_support_filter_bzip2(archive);
        archive_read_support_filter_xz(archive);
        archive_read_support_filter_lz4(archive);
        archive_read_support_format_raw(archive);
        archive_read_support_format_empty(archive);
    }
    if (archive_read_open(archive, unpack, NULL, supply, NULL) != ARCHIVE_OK)
        return fail_archive(unpack, err);
    bool known = unpack->compression == CF_ZIP || archive_filter_count(archive) > 1;
    return known ? 0 : refuse(unpack, NULL, err);
}

/* Returns 1, or 0 if there is none. */
static int next_entry(cf_unpack *unpack, struct archive_entry **entry, cf_error *err)
{
    int status = archive_read_next_header(unpack->archive, entry);

    if (status == ARCHIVE_EOF)
        return 0;
    return status >= ARCHIVE_WARN ? 1 : fail_archive(unpack, err);
}

/* The last part of a file's path; NULL for a folder, or for what a file manager adds. */
static const char *name_of(struct archive_entry *entry)
{
    const char *path = archive_entry_pathname(entry), *slash = path ? strrchr(path, '/') : NULL;
    const char *name = slash ? slash + 1 : path ? path : "its file";

    return archive_entry_filetype(entry) == AE_IFREG && name[0] != '.' ? name : NULL;
}

/* Finds a zip's only file, or the only one that is named as a table. */
static int find_member(cf_unpack *unpack, cf_error *err)
{
    struct archive_entry *entry;
    size_t tables = 0;
    int rc = start_archive(unpack, err);

    for (size_t place = 0; rc >= 0 && (rc = next_entry(unpack, &entry, err)) > 0; place++) {
        const char *name = name_of(entry);
        cf_source_name parts;
        if (!name)
            continue;
        if (strcmp(name, "[Content_Types].xml") == 0 || strcmp(name, "mimetype") == 0)
            return cf_fail(err, -EINVAL,
                           "the file is a spreadsheet or a document; save it as CSV, and import "
                           "that");
        bool table = cf_source_classify(name, &parts);
        if (unpack->files++ == 0 || table) {
            unpack->place = place;
            snprintf(unpack->member, sizeof unpack->member, "%s", name);
        }
        tables += table;
    }
    cf_unpack_rewind(unpack);
    if (rc == -EINVAL || (rc == 0 && !unpack->files))
        return cf_fail(err, -EINVAL,
                       "the file is a truncated, damaged or empty zip archive; fetch it again, or "
                       "if it is a spreadsheet, save it as CSV");
    if (rc == 0 && tables != 1 && unpack->files > 1)
        return cf_fail(err, -EINVAL,
                       "the zip archive holds %zu files, of which %zu are named as tables; unpack "
                       "it and import those that you want, or store them all with colfs add",
                       unpack->files, tables);
    return rc;
}

/* What follows the last stream that libarchive knew may be a damaged one. */
static int check_end(cf_unpack *unpack, cf_error *err)
{
    uint64_t offset = (uint64_t)archive_filter_bytes(unpack->archive, -1);
    uint8_t rest[16];
    size_t len = 0;

    int rc = cf_spool_read(unpack->input, offset, rest, sizeof rest, &len, err);
    for (size_t i = 0; rc == 0 && i < len; i++)
        if (!is_padding(rest[i]))
            return refuse(unpack, "something else follows it", err);
    return rc;
}

static int read_archive(cf_unpack *unpack, uint8_t *buf, size_t len, size_t *got, cf_error *err)
{
    struct archive_entry *entry;

    *got = 0;
    if (!unpack->archive) {
        int rc = start_archive(unpack, err);
        for (size_t place = 0; rc >= 0 && place <= unpack->place; place++)
            rc = next_entry(unpack, &entry, err);
        if (rc <= 0)
            return rc;
    }
    while (*got < len) {
        la_ssize_t count = archive_read_data(unpack->archive, buf + *got, len - *got);
        if (count < 0)
            return fail_archive(unpack, err);
        if (count == 0)
            return unpack->compression == CF_ZIP ? 0 : check_end(unpack, err);
        *got += (size_t)count;
    }
    return 0;
}

int cf_unpack_open(cf_spool *input, cf_compression compression, cf_unpack **out, cf_error *err)
{
    cf_unpack *unpack = *out = calloc(1, sizeof *unpack);
    int rc = 0;

    if (!unpack)
        return cf_check(err, -ENOMEM);
    unpack->input = input;
    unpack->compression = compression;
    if (compression == CF_PLAIN)
        return 0;
    unpack->packed = malloc(PACKED_BYTES);
    if (!unpack->packed ||
        (compression == CF_GZIP && inflateInit2(&unpack->gzip, GZIP_WINDOW) != Z_OK))
        rc = cf_check(err, -ENOMEM);
    else if (compression == CF_ZIP)
        rc = find_member(unpack, err);
    if (rc < 0) {
        cf_unpack_close(unpack);
        *out = NULL;
    }
    return rc;
}

int cf_unpack_read(cf_unpack *unpack, void *buf, size_t len, size_t *got, cf_error *err)
{
    if (unpack->compression == CF_PLAIN)
        return fetch(unpack, buf, len, got, err);
    if (unpack->compression == CF_GZIP)
        return read_gzip(unpack, buf, len, got, err);
    return read_archive(unpack, buf, len, got, err);
}

void cf_unpack_rewind(cf_unpack *unpack)
{
    unpack->offset = unpack->gzip.avail_in = 0;
    unpack->whole = false;
    if (unpack->compression == CF_GZIP)
        inflateReset(&unpack->gzip);
    archive_read_free(unpack->archive);
    unpack->archive = NULL;
}

const char *cf_unpack_member(const cf_unpack *unpack)
{
    return unpack->files ? unpack->member : NULL;
}

void cf_unpack_report(const cf_unpack *unpack, cf_buf *report)
{
    if (unpack->files > 1)
        cf_buf_printf(report, "read %s from the zip archive, and skipped %zu other file%s\n",
                      cf_excerpt_of(unpack->member, strlen(unpack->member)).text, unpack->files - 1,
                      cf_plural(unpack->files - 1));
}

void cf_unpack_close(cf_unpack *unpack)
{
    if (!unpack)
        return;
    inflateEnd(&unpack->gzip);
    archive_read_free(unpack->archive);
    free(unpack->packed);
    free(unpack);
}
