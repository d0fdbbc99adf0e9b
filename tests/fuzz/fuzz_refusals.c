/* The input is what a crash left of the list of refusals, and then the path and cause of one more.
 * That one must come out as the last line, whole and alone, and no kept file may be forgotten. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/io.h"
#include "src/store/refusals.h"
#include "tests/support/table.h"

/* A first byte of 0xff repeats the input up to this size, at which old lines are dropped. */
#define LARGE_BYTES (300U << 10)

static void *store;

static void remove_store(void)
{
    test_store_teardown(&store);
}

static void write_log(const cf_buf *text)
{
    int fd = openat(cf_store_folder(store, CF_FOLDER_ROOT), "refused/log", O_WRONLY | O_TRUNC);

    if (fd < 0 || cf_io_write(fd, text->data, text->len) < 0)
        abort();
    cf_io_close(fd);
}

static size_t lines_with_files(const cf_buf *log)
{
    size_t count = 0;

    for (size_t i = 0; i < log->len; i++)
        count += log->data[i] == '\n' && (i < 2 || memcmp(log->data + i - 2, "\t-", 2) != 0);
    return count;
}

static void check_last_line(const cf_buf *log)
{
    size_t at = log->len - 1, tabs = 0;

    for (; at > 0 && log->data[at - 1] != '\n'; at--)
        tabs += log->data[at - 1] == '\t';
    if (tabs != 3 || memchr(log->data + at, '\r', log->len - at))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_buf left = {0}, listed = {0};

    if (!store && (test_store_setup(&store) != 0 || atexit(remove_store) != 0 ||
                   cf_refusals_reserve(store, NULL) < 0))
        abort();
    if (size == 0)
        return 0;
    do
        cf_buf_add(&left, data, size);
    while (data[0] == 0xff && left.len < LARGE_BYTES);
    write_log(&left);
    char *text = strndup((const char *)data, size);
    assert_ok(cf_refusals_add(store, text, text, NULL, &err));
    assert_ok(cf_refusals_clear(store, &listed, &err));
    check_last_line(&listed);
    if (lines_with_files(&listed) != lines_with_files(&left))
        abort();
    free(text);
    cf_buf_free(&left);
    cf_buf_free(&listed);
    return 0;
}
