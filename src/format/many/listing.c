#include "src/format/many/listing.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "src/format/report.h"

typedef struct finds {
    cf_buf files, notes;
    size_t documents;
} finds;

static char *join(const char *folder, const char *name)
{
    char *path;
    bool slash = folder[0] && folder[strlen(folder) - 1] == '/';

    return asprintf(&path, "%s%s%s", folder, slash ? "" : "/", name) < 0 ? NULL : path;
}

static bool holds_match(const char *folder, const char *name, const char *pattern)
{
    char *path = join(folder, name);
    DIR *entries = path ? opendir(path) : NULL;
    bool found = entries && !pattern;

    for (const struct dirent *entry; entries && !found && (entry = readdir(entries));)
        found = fnmatch(pattern, entry->d_name, 0) == 0;
    if (entries)
        closedir(entries);
    free(path);
    return found;
}

/* Such a table keeps the files of deleted rows, and only its log says which are live. */
static int refuse_logged_table(const char *folder, cf_error *err)
{
    static const struct {
        const char *kind, *name, *pattern;
    } logs[] = {{"a Delta", "_delta_log", NULL},
                {"an Iceberg", "metadata", "*.metadata.json*"},
                {"a Hudi", ".hoodie", NULL},
                {"a Lance", "_versions", "*.manifest"}};

    for (size_t i = 0; i < CF_COUNT(logs); i++)
        if (holds_match(folder, logs[i].name, logs[i].pattern))
            return cf_fail(err, -EINVAL,
                           "%s is %s table, whose files may hold rows that were deleted; read it "
                           "with its own library, and pass the result to colfs.write",
                           folder, logs[i].kind);
    return 0;
}

/* The same where the directory is one of a table's partitions, or its data folder. */
static int refuse_part_of_table(const char *folder, cf_error *err)
{
    char *path = realpath(folder, NULL);
    int rc = path ? 0 : cf_fail_errno(err, "cannot read %s", folder);

    for (char *slash; path && rc == 0 && (slash = strrchr(path, '/')) && slash > path;) {
        if (!strchr(slash, '=') && strcmp(slash, "/data") != 0)
            break;
        *slash = '\0';
        rc = refuse_logged_table(path, err);
    }
    free(path);
    return rc;
}

static int is_data(const struct dirent *entry)
{
    return !strchr("._", entry->d_name[0]) ||
           (entry->d_name[0] == '_' && strchr(entry->d_name, '='));
}

/* What is published beside tables to describe them. The names are whole, since licenses.csv is a
 * table. */
static bool is_document(const char *folder, const char *name)
{
    static const char *const patterns[] = {
        "*.@(md|rst|cff)", "@(readme|licen[cs]e|copying|notice|citation|changelog|authors)?(.txt)",
        "@(dataset_info|dataset_infos|dataset_dict|dataset-metadata|datapackage).json"};

    for (size_t i = 0; i < CF_COUNT(patterns); i++)
        if (fnmatch(patterns[i], name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return true;
    return strcmp(name, "state.json") == 0 && holds_match(folder, ".", "dataset_info.json");
}

static int add_path(finds *found, char *path, bool named, cf_error *err);

static int add_entry(finds *found, const char *folder, const char *name, cf_error *err)
{
    char *path = join(folder, name);
    struct stat status;

    if (!path || !is_document(folder, name) || stat(path, &status) < 0 || S_ISDIR(status.st_mode))
        return add_path(found, path, false, err);
    cf_make_printable(path, strlen(path));
    if (found->documents++ < CF_REPORT_LINES)
        cf_buf_printf(&found->notes, "skipped %s as a document, not a table\n", path);
    free(path);
    return cf_check(err, found->notes.failed ? -ENOMEM : 0);
}

static int add_directory(finds *found, const char *folder, cf_error *err)
{
    struct dirent **entries;
    int rc = refuse_logged_table(folder, err);

    if (rc < 0)
        return rc;
    int count = scandir(folder, &entries, is_data, versionsort);
    if (count < 0)
        return cf_fail_errno(err, "cannot read %s", folder);
    for (int i = 0; i < count; i++) {
        if (rc == 0)
            rc = add_entry(found, folder, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return rc;
}

/* Takes `path`, which is NULL without memory. */
static int add_path(finds *found, char *path, bool named, cf_error *err)
{
    cf_buf *files = &found->files;
    struct stat status = {.st_mode = S_IFIFO};
    size_t before = files->len;
    int rc = 0;

    if (!path)
        return cf_check(err, -ENOMEM);
    if (strcmp(path, "-") != 0 && stat(path, &status) < 0) {
        rc = cf_fail_errno(err, "cannot read %s", path);
    } else if (S_ISDIR(status.st_mode)) {
        if (!named || (rc = refuse_part_of_table(path, err)) == 0)
            rc = add_directory(found, path, err);
        if (rc == 0 && named && files->len == before)
            rc = cf_fail(err, -EINVAL, "%s is a directory with no table files", path);
    } else if (named || S_ISREG(status.st_mode)) {
        rc = cf_check(err,
                      cf_buf_add(files, &(cf_listed_file){path, named}, sizeof(cf_listed_file)));
        if (rc == 0)
            return 0;
    }
    free(path);
    return rc;
}

static size_t shared_length(const char *const *paths, size_t count)
{
    size_t len = strlen(paths[0]);

    if (count == 1)
        return len;
    for (size_t i = 1; i < count; i++) {
        size_t same = 0;
        while (same < len && paths[i][same] == paths[0][same])
            same++;
        len = same;
    }
    while (len > 0 && paths[0][len - 1] != '/')
        len--;
    return len;
}

int cf_file_listing_make(const char *const *paths, size_t count, cf_file_listing *out,
                         cf_error *err)
{
    finds found = {0};
    int rc = count ? 0 : cf_fail(err, -EINVAL, "there are no files to read");

    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = add_path(&found, strdup(paths[i]), true, err);
    *out =
        (cf_file_listing){(cf_listed_file *)found.files.data, found.files.len / sizeof *out->files,
                          count ? shared_length(paths, count) : 0, found.notes};
    return rc;
}

void cf_file_listing_free(cf_file_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->files[i].path);
    free(listing->files);
    cf_buf_free(&listing->notes);
    *listing = (cf_file_listing){0};
}
