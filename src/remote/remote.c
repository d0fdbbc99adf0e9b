#include "src/remote/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <xxhash.h>

#include "src/base/cancel.h"
#include "src/base/io.h"
#include "src/base/process/thread.h"
#include "src/remote/link.h"
#include "src/remote/parallel.h"

#define RACE_ATTEMPTS 100
#define PULL_ATTEMPTS 4
#define FOLLOW_MILLISECONDS 2000
#define WRITER_CACHE (16U << 20)

static int fetch(void *link, const cf_datafile_record *file, uint64_t offset, size_t len,
                 cf_buf *out, cf_error *err)
{
    return cf_ranges_read(((cf_link *)link)->ranges, file, offset, len, out, err);
}

static void prefetch(void *link, const cf_datafile_record *file, uint64_t offset, size_t len)
{
    cf_ranges_prefetch(((cf_link *)link)->ranges, file, offset, len);
}

static void close_link(void *context)
{
    cf_link *link = context;

    if (link->follower_in == getpid()) {
        eventfd_write(link->stop, 1);
        pthread_join(link->follower, NULL);
        close(link->stop);
    }
    cf_ranges_free(link->ranges);
    cf_bucket_close(&link->bucket);
    cf_cache_folder_close(&link->folder);
    free(link);
}

static cf_link *new_link(void)
{
    cf_link *link = calloc(1, sizeof *link);

    if (link && !(link->ranges = cf_ranges_new())) {
        free(link);
        return NULL;
    }
    return link;
}

int cf_remote_open_local(const char *path, unsigned flags, size_t cache_bytes, cf_store **out,
                         cf_error *err)
{
    char mark[PATH_MAX + sizeof CF_LAZY_MARK];
    cf_link *link = new_link();

    *out = NULL;
    if (!link)
        return cf_check(err, -ENOMEM);
    snprintf(mark, sizeof mark, "%s/" CF_LAZY_MARK, path);
    bool lazy = access(mark, F_OK) == 0;
    /* Only the manifest says where the files are. */
    if (lazy && (flags & CF_STORE_READ_ONLY))
        flags &= ~(unsigned)CF_STORE_FILES_ONLY;
    int rc = cf_store_open(path, flags, cache_bytes, out, err);
    if (rc < 0)
        close_link(link);
    else
        cf_store_set_fetcher(*out, &(cf_fetcher){fetch, lazy ? prefetch : NULL, close_link, link});
    return rc;
}

cf_link *cf_bucket_link(const cf_store *store)
{
    const cf_fetcher *fetcher = cf_store_fetcher(store);
    cf_link *link = fetcher->fetch == fetch ? fetcher->context : NULL;

    return link && link->bucket.s3 ? link : NULL;
}

const char *cf_remote_name(const cf_store *store)
{
    const cf_link *link = cf_bucket_link(store);

    return link ? link->bucket.name : cf_store_path(store);
}

bool cf_remote_is_checkout(const cf_store *store)
{
    return cf_bucket_link(store) && !cf_store_is_read_only(store);
}

/* An address as a store, and as a dataset in the store above it. */
typedef struct candidate {
    cf_bucket bucket;
    int rc;
    cf_error err;
} candidate;

static int ask(void *candidates, size_t index, cf_error *err)
{
    candidate *c = (candidate *)candidates + index;

    (void)err;
    c->rc = cf_bucket_read_head(&c->bucket, &c->err);
    return 0;
}

/* Returns the index of the candidate that is meant, or -errno. One who may not list a bucket, or
 * look above a prefix, is refused where there is no store. */
static int choose(const candidate c[2], bool has_parent, unsigned kinds, bool creates,
                  cf_error *err)
{
    const char *name = c[0].bucket.name;
    bool in_store = has_parent && c[1].rc == 0;

    if (c[0].rc < 0 && c[0].rc != -ENOENT && !(c[0].rc == -EACCES && in_store))
        return cf_fail(err, c[0].rc, "%s", c[0].err.message);
    if ((c[0].rc == 0 || !has_parent) && !(kinds & CF_REMOTE_STORE))
        return cf_fail(err, -EINVAL, "%s is a whole store; name a dataset in it, as in %s/NAME",
                       name, name);
    if (c[0].rc == 0)
        return 0;
    if (in_store && !(kinds & CF_REMOTE_DATASET))
        return cf_fail(err, -EINVAL, "%s lies in a store; name the whole store, %s", name,
                       c[1].bucket.name);
    int meant = has_parent && (kinds & CF_REMOTE_DATASET);
    if (c[meant].rc == 0 || (c[meant].rc == -ENOENT && creates))
        return meant;
    if (c[meant].rc == -ENOENT && meant)
        return cf_fail(err, -ENOENT, "%s: there is no such store, and none at %s", name,
                       c[1].bucket.name);
    return cf_fail(err, c[meant].rc, "%s", c[meant].err.message);
}

static int find_store(const char *text, unsigned kinds, bool creates, cf_bucket *out,
                      char dataset[CF_NAME_MAX + 1], cf_error *err)
{
    candidate c[2] = {0};
    cf_address address;
    int rc = cf_address_parse(text, &address, err);

    if (rc < 0)
        return rc;
    cf_address parent = address;
    const char *slash = strrchr(address.key, '/'), *name = slash ? slash + 1 : address.key;
    parent.key[slash ? slash - address.key : 0] = '\0';
    rc = cf_bucket_open(&address, &c[0].bucket, err);
    if (rc == 0)
        rc = cf_bucket_open(&parent, &c[1].bucket, err);
    if (rc == 0)
        rc = cf_parallel(*name ? 2 : 1, 2, ask, c, err);
    int meant = rc < 0 ? rc : choose(c, *name, kinds, creates, err);
    rc = meant == 1 ? cf_name_check("dataset", name, err) : meant;
    if (rc == 0) {
        snprintf(dataset, CF_NAME_MAX + 1, "%.*s", CF_NAME_MAX, meant ? name : "");
        *out = c[meant].bucket;
        c[meant].bucket = (cf_bucket){0};
    }
    cf_bucket_close(&c[0].bucket);
    cf_bucket_close(&c[1].bucket);
    return rc;
}

/* The file `serial` keeps a slow reader from putting back the tags of an older head. */
static int claim_serial(cf_store *mirror, const cf_bucket *bucket, cf_error *err)
{
    int fd = cf_store_open_file(mirror, CF_FOLDER_ROOT, "serial", O_RDWR | O_CREAT);
    uint64_t serial = 0;
    size_t got;
    int rc = fd < 0 ? fd : cf_io_read_at(fd, 0, &serial, sizeof serial, &got);

    if (rc == 0 && serial < bucket->head.serial)
        rc = cf_io_write_at(fd, 0, &bucket->head.serial, sizeof serial);
    cf_io_close(fd);
    if (rc == 0 && serial > bucket->head.serial)
        return cf_fail(err, -ESTALE, "%s: the store has gone back in time", bucket->name);
    return cf_fail_in(err, cf_check(err, rc), "%s", cf_store_path(mirror));
}

static int pull_mirror(cf_link *link, const char *dataset, cf_error *err)
{
    cf_store *mirror;
    int rc = cf_store_open(link->folder.path, CF_STORE_CREATE, WRITER_CACHE, &mirror, err);

    /* A mirror that is damaged, or that another release made, is replaced like one that is ahead.
     */
    if (rc < 0)
        return rc == -EIO || rc == -EINVAL || rc == -ENOTSUP ? -ESTALE : rc;
    int lock = cf_store_lock(mirror, err);

    rc = lock < 0 ? lock : claim_serial(mirror, &link->bucket, err);
    if (rc == 0)
        rc = cf_bucket_pull(&link->bucket, mirror, dataset, err);
    cf_file_list_free(&link->bucket.files);
    cf_store_unlock(lock);
    cf_store_close(mirror);
    return rc;
}

/* Each epoch has its own mirror, so that one only ever gains versions. A `spare` one is for a head
 * that was put back from a backup, and pushes the mirror that is ahead of it out of the cache. */
static int open_mirror(cf_link *link, const char *dataset, bool spare, cf_error *err)
{
    const cf_bucket *bucket = &link->bucket;
    const char *url = cf_s3_url(bucket->s3);
    char family[17], name[80];

    snprintf(family, sizeof family, "%016" PRIx64,
             (uint64_t)XXH3_64bits_withSeed(bucket->name, strlen(bucket->name),
                                            XXH3_64bits(url, strlen(url))));
    snprintf(name, sizeof name, "%016" PRIx64 "-%" PRIu64 "-%" PRIx64, bucket->head.store.low,
             bucket->head.epoch, spare ? (uint64_t)cf_now() : 0);
    int rc = cf_cache_folder_open(family, name, &link->folder, err);
    return rc < 0 ? rc : pull_mirror(link, dataset, err);
}

static int open_once(cf_link *link, const char *dataset, bool reads, bool spare, size_t cache_bytes,
                     cf_store **out, cf_error *err)
{
    int rc = reads ? open_mirror(link, dataset, spare, err)
                   : cf_cache_folder_temporary(&link->folder, err);

    if (rc == 0)
        rc = cf_store_open(link->folder.path, reads ? CF_STORE_READ_ONLY : CF_STORE_CREATE,
                           cache_bytes, out, err);
    if (rc == 0 && !reads)
        rc = cf_bucket_pull(&link->bucket, *out, dataset, err);
    if (rc < 0) {
        cf_store_close(*out);
        *out = NULL;
        cf_cache_folder_close(&link->folder);
        cf_file_list_free(&link->bucket.files);
    }
    return rc;
}

int cf_remote_open(const char *address, unsigned kinds, unsigned flags, size_t cache_bytes,
                   char dataset[CF_NAME_MAX + 1], cf_store **out, cf_error *err)
{
    bool reads = flags & CF_STORE_READ_ONLY, spare = false;

    *out = NULL;
    if (!reads && (flags & CF_STORE_FILES_ONLY))
        return cf_fail(err, -ENOTSUP,
                       "a distributed write needs a shared filesystem; write to a store there, and "
                       "copy that to the bucket");
    cf_link *link = new_link();
    if (!link)
        return cf_check(err, -ENOMEM);
    int rc = find_store(address, kinds, !reads && (flags & CF_STORE_CREATE), &link->bucket, dataset,
                        err);
    /* A vacuum, or another reader of the mirror, may have overtaken the head that we read. */
    for (unsigned attempt = 1; rc == 0 && !*out; attempt++) {
        uint64_t serial = link->bucket.head.serial;
        rc = open_once(link, *dataset ? dataset : NULL, reads, spare, cache_bytes, out, err);
        if ((rc != -ENOENT && rc != -ESTALE) || attempt > PULL_ATTEMPTS)
            continue;
        int failure = rc;
        rc = cf_bucket_read_head(&link->bucket, err);
        if (rc == 0 && link->bucket.head.serial == serial && (failure == -ENOENT || spare))
            rc = -EIO;
        spare = link->bucket.head.serial == serial || attempt >= PULL_ATTEMPTS;
    }
    if (rc < 0)
        close_link(link);
    else
        cf_store_set_fetcher(*out, &(cf_fetcher){fetch, prefetch, close_link, link});
    return rc;
}

int cf_remote_publish(cf_store *store, cf_traffic *traffic, cf_error *err)
{
    if (!store || !cf_remote_is_checkout(store))
        return 0;
    return cf_bucket_push(&cf_bucket_link(store)->bucket, store, traffic, err);
}

bool cf_remote_retry(int rc, unsigned *attempts)
{
    if (rc != -EAGAIN || *attempts >= RACE_ATTEMPTS || cf_cancelled())
        return false;
    cf_back_off((*attempts)++);
    return true;
}

/* While the bucket cannot be reached, the mirror stays as it is. */
static void *follow(void *context)
{
    cf_link *link = context;
    struct pollfd stop = {.fd = link->stop, .events = POLLIN};
    const cf_head *head = &link->bucket.head;
    const cf_uid store = head->store;
    uint64_t pulled = head->serial;
    cf_error err;

    while (poll(&stop, 1, FOLLOW_MILLISECONDS) <= 0)
        if (cf_bucket_read_head(&link->bucket, &err) == 0 && head->serial > pulled &&
            cf_uid_equal(head->store, store) && pull_mirror(link, NULL, &err) == 0)
            pulled = head->serial;
    return NULL;
}

void cf_remote_follow(cf_store *store)
{
    cf_link *link = cf_bucket_link(store);

    if (!link || !cf_store_is_read_only(store) || (link->stop = eventfd(0, EFD_CLOEXEC)) < 0)
        return;
    if (cf_thread_start(&link->follower, NULL, follow, link) == 0)
        link->follower_in = getpid();
    else
        close(link->stop);
}
