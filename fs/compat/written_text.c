#include "fs/compat/written_text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT 8
#define LIFE_SECONDS 600

typedef struct original {
    cf_shared_spool *written; /* NULL if the slot is free */
    int64_t dataset, version;
    char column[CF_NAME_MAX + 1];
} original;

struct cf_written_texts {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t sweeper;
    bool sweeping, ending;
    original kept[KEPT];
    size_t next;
};

int cf_shared_spool_new(cf_request *request, cf_shared_spool **out)
{
    cf_shared_spool *written = *out = calloc(1, sizeof *written);

    if (!written)
        return cf_check(&request->err, -ENOMEM);
    written->refs = 1;
    int rc = cf_spool_new(cf_store_folder(request->fs->store, CF_FOLDER_TMP), &written->bytes,
                          &request->err);
    if (rc < 0) {
        free(written);
        *out = NULL;
    }
    return rc;
}

void cf_shared_spool_release(cf_shared_spool *written)
{
    if (!written || --written->refs > 0)
        return;
    cf_spool_free(written->bytes);
    free(written);
}

static void drop(original *slot)
{
    cf_shared_spool_release(slot->written);
    slot->written = NULL;
}

static void drop_all(struct cf_written_texts *all)
{
    for (size_t i = 0; i < KEPT; i++)
        drop(&all->kept[i]);
}

/* Gives the room back once no column has been written for a while. */
static void *sweep(void *context)
{
    struct cf_written_texts *all = context;

    pthread_mutex_lock(&all->lock);
    while (!all->ending) {
        struct timespec until = {.tv_sec = time(NULL) + LIFE_SECONDS};
        if (pthread_cond_timedwait(&all->changed, &all->lock, &until) == ETIMEDOUT)
            drop_all(all);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

int cf_written_texts_start(cf_fs *fs)
{
    fs->written_texts = calloc(1, sizeof *fs->written_texts);
    if (!fs->written_texts)
        return -ENOMEM;
    pthread_mutex_init(&fs->written_texts->lock, NULL);
    pthread_cond_init(&fs->written_texts->changed, NULL);
    return 0;
}

void cf_written_texts_end(cf_fs *fs)
{
    struct cf_written_texts *all = fs->written_texts;

    if (!all)
        return;
    pthread_mutex_lock(&all->lock);
    all->ending = true;
    pthread_cond_signal(&all->changed);
    pthread_mutex_unlock(&all->lock);
    if (all->sweeping)
        pthread_join(all->sweeper, NULL);
    drop_all(all);
    pthread_cond_destroy(&all->changed);
    pthread_mutex_destroy(&all->lock);
    free(all);
}

void cf_written_texts_clear(cf_fs *fs)
{
    pthread_mutex_lock(&fs->written_texts->lock);
    drop_all(fs->written_texts);
    pthread_mutex_unlock(&fs->written_texts->lock);
}

static void keep(struct cf_written_texts *all, const cf_version *head, const char *column,
                 cf_shared_spool *written)
{
    original *slot = &all->kept[all->next++ % KEPT];

    drop(slot);
    written->refs++;
    *slot = (original){.written = written, .dataset = head->dataset, .version = head->number};
    snprintf(slot->column, sizeof slot->column, "%s", column);
    if (!all->sweeping)
        all->sweeping = pthread_create(&all->sweeper, NULL, sweep, all) == 0;
    pthread_cond_signal(&all->changed);
}

void cf_written_texts_note(cf_fs *fs, const cf_version *before, const cf_version *after,
                           const char *column, const char *other, cf_shared_spool *written)
{
    struct cf_written_texts *all = fs->written_texts;
    bool alone = after->dataset == before->dataset && after->number == before->number + 1;

    pthread_mutex_lock(&all->lock);
    for (original *slot = all->kept; slot < all->kept + KEPT; slot++) {
        if (!slot->written || slot->dataset != before->dataset)
            continue;
        if (alone && slot->version == before->number && after->rows == before->rows &&
            strcmp(slot->column, column) != 0 && (!other || strcmp(slot->column, other) != 0))
            slot->version = after->number;
        else
            drop(slot);
    }
    if (alone && written)
        keep(all, after, column, written);
    pthread_mutex_unlock(&all->lock);
}

cf_shared_spool *cf_written_texts_find(cf_fs *fs, const cf_version *head, const char *column)
{
    struct cf_written_texts *all = fs->written_texts;
    cf_shared_spool *found = NULL;

    pthread_mutex_lock(&all->lock);
    for (original *slot = all->kept; slot < all->kept + KEPT; slot++)
        if (slot->written && slot->dataset == head->dataset && slot->version == head->number &&
            strcmp(slot->column, column) == 0)
            found = slot->written;
    if (found)
        found->refs++;
    pthread_mutex_unlock(&all->lock);
    return found;
}
