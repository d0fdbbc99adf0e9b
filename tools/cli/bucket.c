#include "tools/cli/bucket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/remote/lazy/disk_cache.h"
#include "src/remote/remote.h"
#include "tools/cli/terminal.h"

#define READ_BYTES (1U << 16)

static const cf_given *given_at(const cf_call *call, size_t index)
{
    return index < call->given.len / sizeof(cf_given) ? (const cf_given *)call->given.data + index
                                                      : NULL;
}

static int configure_cache(cf_call *call)
{
    const char *directory = NULL;
    const cf_given *given;
    uint64_t bytes = 0;
    int rc = 0;

    for (size_t i = 0; rc == 0 && (given = given_at(call, i)); i++)
        if (strcmp(given->option->name, "cache-dir") == 0)
            directory = given->value;
        else if (strcmp(given->option->name, "cache-size") == 0)
            rc = cf_call_size(call, "cache-size", &bytes);
    return rc < 0 ? rc : cf_disk_cache_configure(directory, bytes, &call->err);
}

/* Whether a word names input that a second reading would not give again. */
static bool is_stream(const char *word)
{
    struct stat status;

    return strcmp(word, "-") == 0 ||
           (stat(word, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool option_names_stream(const cf_call *call)
{
    const cf_given *given;

    for (size_t i = 0; (given = given_at(call, i)); i++) {
        const char *equals = strchr(given->value, '=');
        if (strstr(given->option->value ? given->option->value : "", "FILE") &&
            (is_stream(given->value) || (equals && is_stream(equals + 1))))
            return true;
    }
    return false;
}

static int drain(int from, int to)
{
    char bytes[READ_BYTES];
    ssize_t got;
    int rc = 0;

    while (rc == 0 && (got = read(from, bytes, sizeof bytes)) != 0)
        rc = got > 0 ? cf_io_write(to, bytes, (size_t)got) : errno == EINTR ? 0 : -errno;
    return rc;
}

/* Puts a nameless file with the stream's bytes in its place. The file is never closed. */
static int keep_stream(cf_call *call, const char **word)
{
    bool piped = strcmp(*word, "-") == 0;
    cf_cache_folder folder;
    char *name = NULL;
    int rc = cf_cache_folder_temporary(&folder, &call->err);

    if (rc < 0)
        return rc;
    int to = openat(folder.lock, "input", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int from = to < 0 ? -1 : piped ? dup(STDIN_FILENO) : open(*word, O_RDONLY | O_CLOEXEC);
    rc = from < 0 ? -errno : drain(from, to);
    cf_io_close(from);
    cf_cache_folder_close(&folder);
    if (rc == 0 && piped && dup2(to, STDIN_FILENO) < 0)
        rc = -errno;
    if (rc < 0 || piped)
        return cf_fail_in(&call->err, cf_check(&call->err, rc), "cannot read %s", *word);
    if (asprintf(&name, "/proc/self/fd/%d", to) < 0 ||
        cf_buf_add(&call->copies, &name, sizeof name) < 0)
        return cf_check(&call->err, -ENOMEM);
    *word = name;
    return 0;
}

static int run_once(cf_call *call, bool rewinds)
{
    if (rewinds)
        lseek(STDIN_FILENO, 0, SEEK_SET);
    int rc = call->command->run(call);
    return rc < 0 ? rc : cf_remote_publish(call->store, NULL, &call->err);
}

int cf_call_run(cf_call *call)
{
    const cf_words *operands = &call->operands;
    bool takes_input =
        operands->count > 1 && cf_is_address(operands->at[0]) &&
        (strstr(call->command->operands, "FILE") || strstr(call->command->operands, "SOURCE"));
    bool rewinds = false;
    unsigned attempts = 0;
    int rc = configure_cache(call);

    for (size_t i = 1; rc == 0 && takes_input && i < operands->count; i++)
        if (is_stream(operands->at[i])) {
            rewinds |= strcmp(operands->at[i], "-") == 0;
            rc = keep_stream(call, &operands->at[i]);
        }
    while (rc == 0 && (rc = run_once(call, rewinds)) < 0 && call->store &&
           cf_remote_is_checkout(call->store) && !option_names_stream(call) &&
           cf_remote_retry(rc, &attempts)) {
        cf_progress_stop();
        cf_store_close(call->store);
        call->store = NULL;
        call->err = (cf_error){0};
        cf_buf_clear(&call->out);
        cf_buf_clear(&call->notes);
        rc = 0;
    }
    return rc;
}
