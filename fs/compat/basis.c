#include "fs/compat/basis.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "fs/tree/resolve.h"
#include "src/dataset/list.h"

typedef struct seen {
    int64_t dataset, version;
} seen;

typedef struct basis {
    uint64_t key;
    cf_buf versions; /* of `seen` */
} basis;

typedef struct noting {
    cf_request *request;
    const char *dataset;
    int64_t version;
    basis *made;
} noting;

int64_t cf_basis_now(const cf_snapshot *snapshot)
{
    return cf_snapshot_schema(snapshot)->count ? cf_snapshot_version(snapshot)->number : 0;
}

/* It is never 0, and stays as it is when the dataset is renamed. */
static uint64_t key_of(const cf_scratch_store *scratch, const char *name)
{
    return XXH3_64bits_withSeed(name, strlen(name), (uint64_t)scratch->dataset) | 1;
}

static int compare_keys(const void *left, const void *right)
{
    const basis *a = left, *b = right;

    return (a->key > b->key) - (a->key < b->key);
}

static void free_basis(void *gone)
{
    if (gone)
        cf_buf_free(&((basis *)gone)->versions);
    free(gone);
}

static basis *take(cf_fs *fs, uint64_t key)
{
    basis **slot = tfind(&(basis){.key = key}, &fs->bases, compare_keys);
    basis *found = slot ? *slot : NULL;

    if (found)
        tdelete(found, &fs->bases, compare_keys);
    return found;
}

/* Takes `given`, which may be NULL. */
static int put(cf_fs *fs, uint64_t key, basis *given)
{
    free_basis(take(fs, key));
    if (!given)
        return 0;
    given->key = key;
    if (key && tsearch(given, &fs->bases, compare_keys))
        return 0;
    free_basis(given);
    return -ENOMEM;
}

static int add_head(void *context, const char *dataset)
{
    const noting *n = context;
    cf_version head;

    /* One that is damaged, or has just gone, is no reason to refuse the file. */
    if (cf_resolved_head(n->request, dataset, &head) < 0)
        return 0;
    if (n->version && strcmp(dataset, n->dataset) == 0)
        head.number = n->version;
    return cf_buf_add(&n->made->versions, &(seen){head.dataset, head.number}, sizeof(seen));
}

static int add_own(const noting *n)
{
    cf_snapshot *snapshot;

    int rc = cf_snapshot_open(n->request->fs->store, n->dataset, n->version, &snapshot,
                              &n->request->err);
    if (rc < 0)
        return rc;
    seen own = {cf_snapshot_version(snapshot)->dataset, cf_basis_now(snapshot)};
    cf_snapshot_close(snapshot);
    return cf_check(&n->request->err, cf_buf_add(&n->made->versions, &own, sizeof own));
}

int cf_basis_note(const cf_scratch_store *scratch, const char *name, const char *dataset,
                  int64_t version)
{
    cf_request *request = scratch->request;
    cf_fs *fs = request->fs;
    noting n = {request, dataset, version, calloc(1, sizeof(basis))};

    if (!n.made)
        return cf_check(&request->err, -ENOMEM);
    int rc =
        scratch->dataset ? add_own(&n) : cf_list_datasets(fs->store, add_head, &n, &request->err);
    if (rc < 0) {
        free_basis(n.made);
        return rc;
    }
    pthread_mutex_lock(&fs->lock);
    rc = put(fs, key_of(scratch, name), n.made);
    pthread_mutex_unlock(&fs->lock);
    return cf_check(&request->err, rc);
}

int64_t cf_basis_of(const cf_scratch_store *scratch, const char *name, int64_t dataset)
{
    cf_fs *fs = scratch->request->fs;
    uint64_t key = key_of(scratch, name);
    int64_t version = 0;

    pthread_mutex_lock(&fs->lock);
    basis **slot = tfind(&(basis){.key = key}, &fs->bases, compare_keys);
    for (size_t i = 0; slot && i < (*slot)->versions.len / sizeof(seen); i++) {
        const seen *one = (const seen *)(*slot)->versions.data + i;
        if (one->dataset == dataset)
            version = one->version;
    }
    pthread_mutex_unlock(&fs->lock);
    return version;
}

/* The rename has happened, so without memory the file merely goes unchecked. */
void cf_basis_move(const cf_scratch_store *scratch, const char *from, const char *to)
{
    cf_fs *fs = scratch->request->fs;

    pthread_mutex_lock(&fs->lock);
    put(fs, to ? key_of(scratch, to) : 0, take(fs, key_of(scratch, from)));
    pthread_mutex_unlock(&fs->lock);
}

void cf_bases_end(cf_fs *fs)
{
    tdestroy(fs->bases, free_basis);
}
