/* A path in the mount, walked as the kernel would. Each name is found or refused with a plain
 * cause; a directory that is found lists, and a file has the size that its lookup gave. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/file/handle.h"
#include "fs/tree/listing.h"
#include "fs/tree/lookup.h"
#include "src/store/refusals.h"
#include "tests/support/blob_store.h"

#define FUSE_NAME_MAX 1024

static void *state;
static cf_fs *fs;

static void remove_store(void)
{
    cf_fs_free(fs);
    blobs_remove(&state);
}

static void make_store(void)
{
    cf_buf csv = {0};

    if (blobs_make(&state) != 0 || atexit(remove_store) != 0)
        abort();
    const blob_store *s = state;
    cf_buf_printf(&csv, "n,\"a,b%%\",day\n1,x,2024-03-01\n,y/z,\n3,,2024-03-02\n");
    blobs_append(s, "t", &csv, 2);
    blobs_append(s, "t", &csv, 0);
    blobs_put(s, "a", &csv);
    blobs_put(s, "b c", &csv);
    cf_buf_free(&csv);
    assert_ok(cf_fs_new(s->store, &fs, &err));
}

static void count_bytes(void *total, const struct iovec *parts, int count)
{
    for (int i = 0; i < count; i++)
        *(uint64_t *)total += parts[i].iov_len;
}

static void use(cf_request *request, cf_node *node)
{
    cf_attrs attrs = cf_node_attrs(fs, node);
    uint64_t total = 0;
    cf_read whole = {0, attrs.size + 1, count_bytes, &total};
    cf_buf listing = {0};
    cf_handle *handle;

    if (cf_handle_open(request, node, O_RDONLY, &handle) < 0 ||
        (S_ISDIR(attrs.mode) ? cf_listing(request, node, &listing) < 0
                             : cf_handle_read(request, handle, &whole) < 0 || total != attrs.size))
        abort();
    cf_handle_release(request, handle);
    cf_buf_free(&listing);
}

static void walk(cf_node *node, char *rest)
{
    cf_request request = {.fs = fs};
    const char *name = strsep(&rest, "/");
    cf_node *child;

    if (!name || !name[0] || strlen(name) > FUSE_NAME_MAX || !S_ISDIR(node->attrs.mode)) {
        use(&request, node);
        return;
    }
    int rc = cf_lookup(&request, node, name, &child);
    if (rc == 0)
        walk(child, rest);
    else if (rc != -ENOENT && rc != -ENAMETOOLONG)
        abort();
    cf_node_release(fs, child);
    if (request.noted) {
        cf_buf lines = {0};
        assert_ok(cf_refusals_clear(fs->store, &lines, &err));
        cf_buf_free(&lines);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *path = strndup((const char *)data, size);

    if (!fs)
        make_store();
    walk(fs->root, path);
    free(path);
    return 0;
}
