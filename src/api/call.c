#include "src/api/call.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "src/base/cancel.h"

/* Asking may be costly, as it is where it takes an interpreter's lock. */
#define INTERRUPT_MILLISECONDS 50

typedef struct interrupt {
    cf_cancel_hook hook;
    int (*interrupted)(void *context);
    void *context;
    int64_t asked; /* when */
    bool stopped;
} interrupt;

const char *colfs_library_version(void)
{
    return COLFS_VERSION;
}

void colfs_free(void *memory)
{
    free(memory);
}

static int64_t milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_interrupted(void *context)
{
    interrupt *self = context;

    if (!self->stopped && milliseconds() - self->asked < INTERRUPT_MILLISECONDS)
        return false;
    self->stopped = self->interrupted(self->context) != 0;
    self->asked = milliseconds();
    return self->stopped;
}

void colfs_set_interrupt(int (*interrupted)(void *context), void *context)
{
    static _Thread_local interrupt own;

    own =
        (interrupt){{.cancelled = is_interrupted, .context = &own}, interrupted, context, 0, false};
    cf_cancel_set(interrupted ? &own.hook : NULL);
}

int cf_call_end(int rc, const cf_error *err, colfs_error *error)
{
    if (rc >= 0)
        return 0;
    if (error) {
        error->code = -rc;
        snprintf(error->message, sizeof error->message, "%s",
                 err->code ? err->message : strerror(-rc));
    }
    return -rc;
}

int cf_call_options(const void *given, void *options, size_t least, size_t size, cf_error *err)
{
    size_t given_size;

    memset(options, 0, size);
    if (!given)
        return 0;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < least || given_size % sizeof(void *))
        return cf_fail(err, -EINVAL, "the options have no valid size; start from the _INIT macro");
    for (size_t i = size; i < given_size; i++)
        if (((const uint8_t *)given)[i])
            return cf_fail(err, -ENOTSUP, "the options need a newer libcolfs than " COLFS_VERSION);
    memcpy(options, given, CF_MIN(given_size, size));
    return 0;
}

int cf_call_store(const char *path, unsigned flags, cf_location *location, cf_store **out,
                  cf_error *err)
{
    return cf_location_open(path, cf_locate_dataset, flags, CF_STORE_CACHE, location, out, err);
}

int cf_call_path(const cf_store *store, const char *dataset, char **out, cf_error *err)
{
    cf_buf path = {0};
    int rc = cf_buf_printf(&path, "%s/%s", cf_remote_name(store), dataset);

    if (rc < 0)
        cf_buf_free(&path);
    *out = (char *)path.data;
    return cf_check(err, rc);
}

int cf_call_list(const cf_buf *items, size_t count, colfs_bytes **out, cf_error *err)
{
    *out = NULL;
    if (count == 0)
        return 0;
    colfs_bytes *list = items->failed ? NULL : malloc(count * sizeof *list + items->len);
    if (!list)
        return cf_check(err, -ENOMEM);
    cf_bytes copy = cf_bytes_of(memcpy(list + count, items->data, items->len), items->len);
    for (size_t i = 0; i < count; i++) {
        cf_bytes item = cf_bytes_sized(&copy);
        list[i] = (colfs_bytes){item.at, item.left};
    }
    *out = list;
    return 0;
}

int cf_call_give_text(int rc, cf_buf *text, char **out, cf_error *err)
{
    if (rc >= 0)
        rc = cf_check(err, cf_buf_byte(text, 0));
    if (rc < 0)
        cf_buf_free(text);
    *out = (char *)text->data;
    *text = (cf_buf){0};
    return rc;
}

void cf_call_tell(cf_buf *lines, void (*tell)(void *context, const char *line), void *context)
{
    char *rest = tell && lines->len && cf_buf_byte(lines, 0) == 0 ? (char *)lines->data : NULL;

    for (char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            tell(context, line);
}
