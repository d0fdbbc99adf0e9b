#include "src/api/stores.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "src/api/call.h"
#include "src/base/fork.h"

typedef struct shared_store {
    struct shared_store *next;
    cf_store *store;
    size_t holders;
    struct stat folder, manifest;
} shared_store;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shared_store *open_stores;

static void take_lock(void)
{
    static cf_fork_guard guard = {.mutex = &lock};

    cf_fork_register(&guard);
    pthread_mutex_lock(&lock);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A store that was moved, or removed and made again, is another store. */
static cf_store *find(const char *path)
{
    char real[PATH_MAX];
    struct stat folder, manifest;
    cf_store *found = NULL;

    if (!realpath(path, real) || stat(real, &folder) < 0)
        return NULL;
    take_lock();
    for (shared_store *at = open_stores; at && !found; at = at->next)
        if (is_same_file(&at->folder, &folder) && strcmp(cf_store_path(at->store), real) == 0 &&
            fstatat(cf_store_folder(at->store, CF_FOLDER_ROOT), CF_MANIFEST_NAME, &manifest, 0) ==
                0 &&
            is_same_file(&at->manifest, &manifest)) {
            at->holders++;
            found = at->store;
        }
    pthread_mutex_unlock(&lock);
    return found;
}

int cf_stores_acquire(const char *path, cf_location *location, cf_store **out, cf_error *err)
{
    /* A bucket's mirror is brought up to date by opening it. */
    bool local = !cf_is_address(path);
    int rc = local ? cf_locate_dataset(path, location, err) : 0;

    if ((*out = rc == 0 && local ? find(location->store) : NULL) || rc < 0)
        return rc;
    shared_store *made = calloc(1, sizeof *made);
    if (!made)
        return cf_check(err, -ENOMEM);
    if ((rc = cf_call_store(path, CF_STORE_READ_ONLY, location, out, err)) < 0) {
        free(made);
        return rc;
    }
    /* If either fails, the handle matches no later path and is simply not shared. */
    fstat(cf_store_folder(*out, CF_FOLDER_ROOT), &made->folder);
    fstatat(cf_store_folder(*out, CF_FOLDER_ROOT), CF_MANIFEST_NAME, &made->manifest, 0);
    made->store = *out;
    made->holders = 1;
    take_lock();
    made->next = open_stores;
    open_stores = made;
    pthread_mutex_unlock(&lock);
    return 0;
}

void cf_stores_release(cf_store *store)
{
    shared_store **link = &open_stores, *last = NULL;

    take_lock();
    while (*link && (*link)->store != store)
        link = &(*link)->next;
    if (*link && --(*link)->holders == 0) {
        last = *link;
        *link = last->next;
    }
    pthread_mutex_unlock(&lock);
    if (last)
        cf_store_close(store);
    free(last);
}
