#include "src/remote/lazy/origin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/io.h"
#include "src/remote/s3/s3.h"
#include "src/store/transfer.h"

typedef struct client {
    struct client *next;
    cf_s3 *s3;
    char bucket[CF_BUCKET_NAME_MAX + 1];
} client;

/* The list only grows, so it needs no lock, which a fork could catch held. */
struct cf_origins {
    client *_Atomic clients;
};

cf_origins *cf_origins_new(void)
{
    return calloc(1, sizeof(cf_origins));
}

void cf_origins_free(cf_origins *origins)
{
    for (client *c = origins ? origins->clients : NULL, *next; c; c = next) {
        next = c->next;
        cf_s3_close(c->s3);
        free(c);
    }
    free(origins);
}

static int client_for(cf_origins *origins, const char *bucket, cf_s3 **out, cf_error *err)
{
    client *c = origins->clients;

    while (c && strcmp(c->bucket, bucket) != 0)
        c = c->next;
    if (!c) {
        if (!(c = calloc(1, sizeof *c)))
            return cf_check(err, -ENOMEM);
        snprintf(c->bucket, sizeof c->bucket, "%s", bucket);
        int rc = cf_s3_open(bucket, &c->s3, err);
        if (rc < 0) {
            free(c);
            return rc;
        }
        while (!atomic_compare_exchange_weak(&origins->clients, &c->next, c))
            continue;
    }
    *out = c->s3;
    return 0;
}

/* Gives no client for a path. */
static int resolve(cf_origins *origins, const char *path, cf_address *address, cf_s3 **s3,
                   cf_error *err)
{
    *s3 = NULL;
    if (!cf_is_address(path))
        return 0;
    int rc = cf_address_parse(path, address, err);
    return rc < 0 ? rc : client_for(origins, address->bucket, s3, err);
}

static int read_file(const char *path, uint64_t offset, size_t len, cf_buf *out, cf_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    cf_buf_clear(out);
    int rc = fd < 0 ? -errno : cf_buf_reserve(out, len);
    if (rc == 0)
        rc = cf_io_read_at(fd, offset, out->data, len, &out->len);
    cf_io_close(fd);
    if (rc == 0 && out->len < len)
        return cf_fail(err, -EIO, "%s is cut short", path);
    return cf_fail_in(err, cf_check(err, rc), "%s", path);
}

int cf_origin_read(cf_origins *origins, const char *origin, uint64_t id, uint64_t offset,
                   size_t len, cf_buf *out, cf_error *err)
{
    cf_datafile_path path = cf_datafile_path_in(origin, id);
    cf_address address;
    cf_s3 *s3;
    int rc = resolve(origins, path.text, &address, &s3, err);

    cf_buf_clear(out);
    if (rc < 0 || len == 0)
        return rc;
    rc = s3 ? cf_s3_get_range(s3, address.key, offset, len, out, err)
            : read_file(path.text, offset, len, out, err);
    if (rc == -ENOENT)
        cf_fail(err, rc,
                "%s is missing: it was lost, or a vacuum there removed it along with the versions "
                "that had it",
                path.text);
    return rc;
}

int cf_origin_identify(cf_origins *origins, const char *origin, uint64_t id, cf_buf *out,
                       cf_error *err)
{
    cf_datafile_path path = cf_datafile_path_in(origin, id);
    cf_address address;
    cf_s3 *s3;
    int rc = resolve(origins, path.text, &address, &s3, err);

    return rc < 0 ? rc
                  : cf_check(err, cf_buf_printf(out, "%s %s", s3 ? cf_s3_url(s3) : "", path.text));
}
