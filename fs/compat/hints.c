#include "fs/compat/hints.h"

#include <errno.h>
#include <stdlib.h>

/* A mark that a killed thread left behind goes before its id can come round. */
#define LIFE (60 * CF_SECOND)

typedef struct mark {
    uint64_t key, value;
    pid_t owner;
    int64_t until;
} mark;

struct cf_hints {
    cf_buf intents, retries, hidden; /* of marks */
};

int cf_hints_start(cf_fs *fs)
{
    fs->hints = calloc(1, sizeof *fs->hints);
    return fs->hints ? 0 : -ENOMEM;
}

void cf_hints_end(cf_fs *fs)
{
    if (!fs->hints)
        return;
    cf_buf_free(&fs->hints->intents);
    cf_buf_free(&fs->hints->retries);
    cf_buf_free(&fs->hints->hidden);

    free(fs->hints);
}

static mark *find_mark(mark *marks, size_t count, pid_t owner, uint64_t key)
{
    for (size_t i = 0; i < count; i++)
        if (marks[i].key == key && marks[i].owner == owner && marks[i].until > cf_uptime())
            return &marks[i];
    return NULL;
}

static int add_mark(cf_fs *fs, cf_buf *list, mark added)
{
    int64_t now = cf_uptime();
    size_t kept = 0;

    pthread_mutex_lock(&fs->lock);
    mark *marks = (mark *)list->data;
    for (size_t i = 0; i < list->len / sizeof *marks; i++)
        if (marks[i].until > now)
            marks[kept++] = marks[i];
    list->len = kept * sizeof *marks;
    list->failed = false;
    int rc = cf_buf_add(list, &added, sizeof added);
    pthread_mutex_unlock(&fs->lock);
    return rc;
}

/* Gives a mark's value, or 0. */
static uint64_t use_mark(cf_fs *fs, const cf_buf *list, pid_t owner, uint64_t key, bool end)
{
    pthread_mutex_lock(&fs->lock);
    mark *found = find_mark((mark *)list->data, list->len / sizeof *found, owner, key);
    uint64_t value = found ? found->value : 0;
    if (found && end)
        found->until = 0;
    pthread_mutex_unlock(&fs->lock);
    return value;
}

int cf_intent_add(cf_request *request, uint64_t key, cf_intent intent)
{
    mark added = {key, intent, request->thread, cf_uptime() + LIFE};
    int rc = add_mark(request->fs, &request->fs->hints->intents, added);

    return rc < 0 ? cf_check(&request->err, rc) : -ESTALE;
}

cf_intent cf_intent_of(cf_request *request, uint64_t key)
{
    return use_mark(request->fs, &request->fs->hints->intents, request->thread, key, false);
}

void cf_intent_end(cf_request *request, uint64_t key)
{
    use_mark(request->fs, &request->fs->hints->intents, request->thread, key, true);
}

void cf_retry_expect(cf_request *request, uint64_t key)
{
    mark added = {key, 1, request->thread, cf_uptime() + LIFE};

    /* Without memory, the refusal is merely listed twice. */
    add_mark(request->fs, &request->fs->hints->retries, added);
}

bool cf_retry_end(cf_request *request, uint64_t key)
{
    return use_mark(request->fs, &request->fs->hints->retries, request->thread, key, true) != 0;
}

int cf_hidden_add(cf_request *request, uint64_t key, const char *dataset)
{
    mark added = {key, cf_node_key(request->fs->root, dataset), 0, INT64_MAX};

    return cf_check(&request->err, add_mark(request->fs, &request->fs->hints->hidden, added));
}

bool cf_hidden_has(cf_fs *fs, uint64_t key)
{
    return use_mark(fs, &fs->hints->hidden, 0, key, false) != 0;
}

void cf_hidden_end(cf_fs *fs, uint64_t key)
{
    use_mark(fs, &fs->hints->hidden, 0, key, true);
}

void cf_hidden_end_dataset(cf_fs *fs, const char *dataset)
{
    uint64_t value = cf_node_key(fs->root, dataset);

    pthread_mutex_lock(&fs->lock);
    mark *marks = (mark *)fs->hints->hidden.data;
    for (size_t i = 0; i < fs->hints->hidden.len / sizeof *marks; i++)
        if (marks[i].value == value)
            marks[i].until = 0;
    pthread_mutex_unlock(&fs->lock);
}
