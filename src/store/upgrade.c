/* A program of format 1 that is idle may hold no lock of SQLite's, so two more signs are looked
 * for. It keeps tmp/ open without the lock that later releases put on it, which /proc shows for the
 * processes that we may see. And its pins are one byte long, where later ones are two. */
#include "src/store/upgrade.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"

#define FIRST_PIN (INT64_C(1) << 36)
#define UNREAD "pos:\t0\nflags:"
#define MARK_MICROSECONDS 100000

void cf_upgrade_mark(cf_store *store)
{
    fcntl(cf_store_folder(store, CF_FOLDER_TMP), F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
}

static bool is_unmarked(const char *pid, const char *fd)
{
    char path[2 * NAME_MAX + sizeof "/proc//fdinfo/"], info[512] = "";
    size_t len = 0;

    snprintf(path, sizeof path, "/proc/%s/fdinfo/%s", pid, fd);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0)
        cf_io_read_at(file, 0, info, sizeof info - 1, &len);
    cf_io_close(file);
    /* Other programs may hold the folder too, but hardly as a directory that they never list. */
    const char *flags = strstr(info, UNREAD);
    return flags && (strtol(flags + strlen(UNREAD), NULL, 8) & O_DIRECTORY) &&
           !strstr(info, "OFDLCK");
}

/* The name and the cached inode are enough, so a filesystem that hangs is never asked. */
static bool is_folder(DIR *descriptors, const char *fd, const struct statx *folder)
{
    char target[PATH_MAX];
    struct statx status;
    ssize_t len = readlinkat(dirfd(descriptors), fd, target, sizeof target);

    return len >= 4 && memcmp(target + len - 4, "/tmp", 4) == 0 &&
           statx(dirfd(descriptors), fd, AT_STATX_DONT_SYNC, STATX_INO, &status) == 0 &&
           status.stx_ino == folder->stx_ino && status.stx_dev_major == folder->stx_dev_major &&
           status.stx_dev_minor == folder->stx_dev_minor;
}

static bool is_old_program(const char *pid, const struct statx *folder)
{
    char path[NAME_MAX + sizeof "/proc//fd"];
    bool found = false;

    snprintf(path, sizeof path, "/proc/%s/fd", pid);
    DIR *descriptors = opendir(path);
    if (!descriptors)
        return false;
    for (struct dirent *entry; !found && (entry = readdir(descriptors));)
        found = is_folder(descriptors, entry->d_name, folder) && is_unmarked(pid, entry->d_name);
    closedir(descriptors);
    return found;
}

static pid_t find_old_program(cf_store *store)
{
    struct statx folder;
    pid_t found = 0;

    if (statx(cf_store_folder(store, CF_FOLDER_TMP), "", AT_EMPTY_PATH, STATX_INO, &folder) < 0)
        return 0;
    DIR *processes = opendir("/proc");
    if (!processes)
        return 0;
    for (struct dirent *entry; !found && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || !is_old_program(entry->d_name, &folder))
            continue;
        /* It may only be about to set its mark, or be listing the folder. */
        usleep(MARK_MICROSECONDS);
        found = is_old_program(entry->d_name, &folder) ? pid : 0;
    }
    closedir(processes);
    return found;
}

static bool has_old_pin(int lock, off_t first, off_t last)
{
    while (first <= last) {
        struct flock pin = {.l_type = F_WRLCK, .l_start = first, .l_len = last - first + 1};
        if (fcntl(lock, F_OFD_GETLK, &pin) < 0 || pin.l_type == F_UNLCK || pin.l_len == 0)
            return false;
        if ((pin.l_len == 1 && pin.l_type == F_RDLCK) || has_old_pin(lock, first, pin.l_start - 1))
            return true;
        first = pin.l_start + pin.l_len;
    }
    return false;
}

int cf_upgrade(cf_store *store, int lock, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(store);

    if (cf_manifest_format(manifest) == CF_FORMAT_VERSION)
        return 0;
    pid_t holder = find_old_program(store);
    if (holder || has_old_pin(lock, FIRST_PIN, INT64_MAX - 1))
        return cf_manifest_refuse_migration(holder, err);
    return cf_manifest_migrate(manifest, err);
}
