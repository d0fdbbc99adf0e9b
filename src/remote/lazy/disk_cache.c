#include "src/remote/lazy/disk_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "src/base/checksum.h"
#include "src/base/io.h"
#include "src/base/process/env.h"

#define DEFAULT_BYTES (UINT64_C(4) << 30)
/* Trimming reads the whole directory, so it frees this share more than it must. */
#define SLACK_DIVISOR 8
#define ROOT_MAX (PATH_MAX - 512)
#define KEY_DIGITS 16
#define PRIVATE 0700
#define FOLDER_PREFIX "colfs-"
#define UNUSED_STORE_SECONDS (30 * 24 * 3600)

static struct {
    char root[ROOT_MAX];
    uint64_t bytes;
} chosen;

int cf_disk_cache_configure(const char *directory, uint64_t bytes, cf_error *err)
{
    char here[PATH_MAX] = "";

    chosen.bytes = bytes;
    chosen.root[0] = '\0';
    if (!directory && !(directory = cf_env("COLFS_CACHE_DIR")))
        return 0;
    /* A daemon leaves its directory. */
    if (*directory != '/' && !getcwd(here, sizeof here))
        return cf_fail_errno(err, "%s", directory);
    if (snprintf(chosen.root, ROOT_MAX, "%s%s%s", here, *here ? "/" : "", directory) >= ROOT_MAX)
        return cf_fail(err, -ENAMETOOLONG, "the path of the cache is too long");
    return 0;
}

static uint64_t limit(void)
{
    static const char units[] = "KMGT";
    const char *word = cf_env("COLFS_CACHE_SIZE");
    char *rest;

    if (chosen.bytes || !word)
        return chosen.bytes ? chosen.bytes : DEFAULT_BYTES;
    uint64_t number = strtoull(word, &rest, 10);
    const char *unit = memchr(units, *rest & ~0x20, sizeof units - 1);
    return rest == word ? DEFAULT_BYTES : number << (unit ? 10 * (unit - units + 1) : 0);
}

/* Gives an empty path, which nothing opens, if there is no place for a cache. */
static char *path_of(const char *folder, const char *name, char out[PATH_MAX])
{
    const char *root = chosen.root[0] ? chosen.root : cf_env("COLFS_CACHE_DIR"), *below = "";

    if (!root && (root = cf_env("XDG_CACHE_HOME")))
        below = "/colfs";
    if (!root && (root = cf_env("HOME")))
        below = "/.cache/colfs";
    if (!root || snprintf(out, PATH_MAX, "%s%s/%s/%s", root, below, folder, name) >= PATH_MAX)
        out[0] = '\0';
    return out;
}

/* Makes each directory that a slash follows. */
static void make_parents(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, PRIVATE);
        *slash = '/';
    }
}

static char *block_path(const char *key, char out[PATH_MAX])
{
    char name[KEY_DIGITS + 1];

    snprintf(name, sizeof name, "%016" PRIx64, (uint64_t)XXH3_64bits(key, strlen(key)));
    return path_of("blocks", name, out);
}

/* A block is its value, its key with the NUL, and a checksum. */
bool cf_disk_cache_get(const char *key, cf_buf *out)
{
    char path[PATH_MAX];
    size_t key_len = strlen(key) + 1, got = 0;
    struct stat file;
    int fd = open(block_path(key, path), O_RDONLY | O_CLOEXEC);
    bool sound = fd >= 0 && fstat(fd, &file) == 0 &&
                 cf_buf_reserve(out, (size_t)file.st_size) == 0 &&
                 cf_io_read_at(fd, 0, out->data + out->len, (size_t)file.st_size, &got) == 0;
    cf_bytes block = cf_bytes_of(sound ? out->data + out->len : NULL, got);

    sound = sound && cf_checksum_take(&block) && block.left >= key_len &&
            memcmp(block.at + block.left - key_len, key, key_len) == 0;
    if (sound) {
        out->len += block.left - key_len;
        futimens(fd, NULL);
    }
    cf_io_close(fd);
    return sound;
}

void cf_disk_cache_drop(const char *key)
{
    char path[PATH_MAX];

    unlink(block_path(key, path));
}

typedef struct block_file {
    int64_t used;
    uint64_t bytes;
    char name[KEY_DIGITS + 1];
} block_file;

static int oldest_first(const void *left, const void *right)
{
    const block_file *a = left, *b = right;

    return (a->used > b->used) - (a->used < b->used);
}

/* Removes blocks until they take at most `room`, and gives what they then take. */
static uint64_t trim(uint64_t room)
{
    char path[PATH_MAX];
    DIR *folder = opendir(path_of("blocks", "", path));
    cf_buf found = {0};
    uint64_t total = 0;
    struct stat file;

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strlen(entry->d_name) != KEY_DIGITS ||
            strspn(entry->d_name, "0123456789abcdef") != KEY_DIGITS ||
            fstatat(dirfd(folder), entry->d_name, &file, 0) < 0)
            continue;
        block_file block = {file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec,
                            (uint64_t)file.st_size, ""};
        memcpy(block.name, entry->d_name, sizeof block.name);
        cf_buf_add(&found, &block, sizeof block);
        total += block.bytes;
    }
    block_file *blocks = (block_file *)found.data;
    size_t count = found.len / sizeof *blocks;
    if (count > 0)
        qsort(blocks, count, sizeof *blocks, oldest_first);
    for (size_t i = 0; i < count && total > room; i++)
        total -= unlinkat(dirfd(folder), blocks[i].name, 0) == 0 ? blocks[i].bytes : 0;
    if (folder)
        closedir(folder);
    cf_buf_free(&found);
    return total;
}

/* The file `used` holds at least what the blocks take, and its lock orders their writers. A torn
 * block fails its checksum, so none is synced or renamed. */
static void store_block(const char *key, const cf_buf *block)
{
    char path[PATH_MAX];
    uint64_t used = 0, most = limit();
    size_t got = 0;

    if (block->len > most)
        return;
    int counter = open(path_of("blocks", "used", path), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (counter < 0) {
        make_parents(path);
        counter = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    }
    if (counter >= 0 && flock(counter, LOCK_EX) == 0) {
        cf_io_read_at(counter, 0, &used, sizeof used, &got);
        if (got != sizeof used || used > most - block->len)
            used = trim((most - block->len) - (most - block->len) / SLACK_DIVISOR);
        used += block->len;
        int fd = cf_io_write_at(counter, 0, &used, sizeof used) < 0
                     ? -1
                     : open(block_path(key, path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        if (fd >= 0 && cf_io_write(fd, block->data, block->len) < 0)
            unlink(path);
        cf_io_close(fd);
        flock(counter, LOCK_UN);
    }
    cf_io_close(counter);
}

void cf_disk_cache_put(const char *key, cf_bytes value)
{
    cf_buf block = {0};

    cf_buf_reserve(&block, value.left + strlen(key) + 1 + sizeof(uint64_t));
    cf_buf_add(&block, value.at, value.left);
    cf_buf_add(&block, key, strlen(key) + 1);
    if (cf_checksum_add(&block, 0) == 0)
        store_block(key, &block);
    cf_buf_free(&block);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* Removes the folders that nobody has open, if their names start so or they are long unused. The
 * caller has locked the parent. */
static void sweep(const char *parent, const char *start, const char *spared)
{
    char path[PATH_MAX];
    DIR *folder = opendir(path_of(parent, "", path));
    struct stat status;

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, FOLDER_PREFIX, strlen(FOLDER_PREFIX)) != 0 ||
            strcmp(entry->d_name, spared) == 0)
            continue;
        int fd = openat(dirfd(folder), entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0 && fstat(fd, &status) == 0 &&
            (strncmp(entry->d_name, start, strlen(start)) == 0 ||
             status.st_mtime < time(NULL) - UNUSED_STORE_SECONDS) &&
            flock(fd, LOCK_EX | LOCK_NB) == 0) {
            /* If this is cut short, what is left must not pass for a whole store. */
            char doomed[PATH_MAX];
            remove_tree(path_of(parent, FOLDER_PREFIX "doomed", doomed));
            if (rename(path_of(parent, entry->d_name, path), doomed) == 0)
                remove_tree(doomed);
        }
        cf_io_close(fd);
    }
    if (folder)
        closedir(folder);
}

/* A name that ends in XXXXXX is made unique. */
static int claim(const char *parent, const char *start, const char *name, bool unique,
                 cf_cache_folder *out, cf_error *err)
{
    char path[PATH_MAX];

    *out = (cf_cache_folder){0};
    if (!*path_of(parent, "", path))
        return cf_fail(err, -EINVAL, "there is no place for a cache; set COLFS_CACHE_DIR or HOME");
    make_parents(path);
    int guard = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), fd = -1;
    if (guard >= 0 && flock(guard, LOCK_EX) == 0) {
        sweep(parent, start, name);
        path_of(parent, name, path);
        if (unique ? mkdtemp(path) != NULL : mkdir(path, PRIVATE) == 0 || errno == EEXIST)
            fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    int rc = fd >= 0 && flock(fd, LOCK_SH) == 0 && realpath(path, out->path)
                 ? 0
                 : cf_fail_errno(err, "the cache %s", path);
    if (guard >= 0)
        flock(guard, LOCK_UN);
    cf_io_close(guard);
    if (rc < 0) {
        cf_io_close(fd);
        out->path[0] = '\0';
        return rc;
    }
    futimens(fd, NULL);
    out->lock = fd;
    out->temporary_to = unique ? getpid() : 0;
    return 0;
}

int cf_cache_folder_open(const char *family, const char *name, cf_cache_folder *out, cf_error *err)
{
    char start[NAME_MAX / 2], whole[NAME_MAX];

    snprintf(start, sizeof start, FOLDER_PREFIX "%s-", family);
    snprintf(whole, sizeof whole, "%s%s", start, name);
    return claim("stores", start, whole, false, out, err);
}

int cf_cache_folder_temporary(cf_cache_folder *out, cf_error *err)
{
    return claim("work", FOLDER_PREFIX, FOLDER_PREFIX "XXXXXX", true, out, err);
}

void cf_cache_folder_close(cf_cache_folder *folder)
{
    if (!folder->path[0])
        return;
    if (folder->temporary_to == getpid())
        remove_tree(folder->path);
    cf_io_close(folder->lock);
    folder->path[0] = '\0';
}
