#include "src/blob/overlay.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "codec/delta/cdc.h"
#include "src/blob/recipe.h"

typedef enum source { STORED, WRITTEN, ZEROS } source;

/* Each starts where the one before ends, and differs from it in its source. */
typedef struct extent {
    uint64_t end;
    source source;
} extent;

struct cf_overlay {
    pthread_rwlock_t lock;
    cf_store *store;
    uint64_t content, stored_size;
    cf_buf extents;
    cf_spool *spool; /* has the written bytes at their own offsets */
    bool borrowed;
    cf_spool *flat;
};

static extent *extents_of(const cf_overlay *o)
{
    return (extent *)o->extents.data;
}

static size_t extent_count(const cf_overlay *o)
{
    return o->extents.len / sizeof(extent);
}

static uint64_t start_of(const cf_overlay *o, size_t index)
{
    return index ? extents_of(o)[index - 1].end : 0;
}

static uint64_t size_of(const cf_overlay *o)
{
    return start_of(o, extent_count(o));
}

/* The extent that holds an offset, or their count past the end. */
static size_t extent_at(const cf_overlay *o, uint64_t offset)
{
    size_t low = 0, high = extent_count(o);

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (extents_of(o)[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Gives a range another source. Room for three more extents is reserved. */
static void mark(cf_overlay *o, uint64_t start, uint64_t end, source source)
{
    size_t count = extent_count(o), first = extent_at(o, start), last = extent_at(o, end), len = 0;
    extent *all = extents_of(o), new[2];

    if (start >= end)
        return;
    if (start > start_of(o, first))
        new[len++] = (extent){start, first < count ? all[first].source : ZEROS};
    new[len++] = (extent){end, source};
    memmove(all + first + len, all + last, (count - last) * sizeof *all);
    memcpy(all + first, new, len * sizeof *all);
    count += len - (last - first);
    for (size_t i = CF_MIN(first + len, count - 1); i > 0 && i >= first; i--)
        if (all[i - 1].source == all[i].source)
            memmove(all + i - 1, all + i, (count-- - i) * sizeof *all);
    o->extents.len = count * sizeof *all;
}

static int reserve(cf_overlay *o, cf_error *err)
{
    return cf_check(err, cf_buf_reserve(&o->extents, 3 * sizeof(extent)));
}

int cf_overlay_new(cf_store *store, uint64_t content, uint64_t size, cf_overlay **out,
                   cf_error *err)
{
    cf_overlay *o = malloc(sizeof *o);

    *out = NULL;
    if (!o)
        return cf_check(err, -ENOMEM);
    *o = (cf_overlay){.store = store, .content = content, .stored_size = size};
    pthread_rwlock_init(&o->lock, NULL);
    int rc = reserve(o, err);
    if (rc < 0) {
        cf_overlay_free(o);
        return rc;
    }
    mark(o, 0, size, STORED);
    *out = o;
    return 0;
}

int cf_overlay_of_spool(cf_store *store, cf_spool *spool, cf_overlay **out, cf_error *err)
{
    int rc = cf_overlay_new(store, CF_CONTENT_EMPTY, 0, out, err);

    if (!*out)
        return rc;
    (*out)->spool = spool;
    (*out)->borrowed = true;
    mark(*out, 0, cf_spool_size(spool), WRITTEN);
    return 0;
}

void cf_overlay_free(cf_overlay *o)
{
    if (!o)
        return;
    if (!o->borrowed)
        cf_spool_free(o->spool);
    cf_spool_free(o->flat);
    cf_buf_free(&o->extents);
    pthread_rwlock_destroy(&o->lock);
    free(o);
}

static int unlock(cf_overlay *o, int rc)
{
    pthread_rwlock_unlock(&o->lock);
    return rc;
}

uint64_t cf_overlay_size(cf_overlay *o)
{
    pthread_rwlock_rdlock(&o->lock);
    uint64_t size = size_of(o);
    unlock(o, 0);
    return size;
}

static int read_source(cf_overlay *o, source source, uint64_t offset, void *buf, size_t len,
                       cf_error *err)
{
    size_t got = len;
    int rc = 0;

    if (source == ZEROS)
        memset(buf, 0, len);
    else if (source == WRITTEN)
        rc = cf_spool_peek(o->spool, offset, buf, len, &got, err);
    else
        rc = cf_content_read(o->store, o->content, offset, buf, len, &got, err);
    return rc == 0 && got < len ? cf_fail(err, -EIO, "the file is shorter than its size says") : rc;
}

int cf_overlay_read(cf_overlay *o, uint64_t offset, void *buf, size_t len, size_t *got,
                    cf_error *err)
{
    int rc = 0;

    *got = 0;
    pthread_rwlock_rdlock(&o->lock);
    for (size_t i = extent_at(o, offset); rc == 0 && i < extent_count(o) && *got < len; i++) {
        size_t part = CF_MIN(len - *got, extents_of(o)[i].end - (offset + *got));
        rc = read_source(o, extents_of(o)[i].source, offset + *got, (uint8_t *)buf + *got, part,
                         err);
        *got += rc == 0 ? part : 0;
    }
    return unlock(o, rc);
}

int cf_overlay_seek(cf_overlay *o, uint64_t offset, bool hole, uint64_t *out, cf_error *err)
{
    cf_recipe recipe;

    pthread_rwlock_rdlock(&o->lock);
    int rc = cf_recipe_open(o->store, o->content, o->stored_size, &recipe, err);
    for (size_t i; rc == 0 && (i = extent_at(o, offset)) < extent_count(o);) {
        extent here = extents_of(o)[i];
        size_t at = here.source == STORED ? cf_recipe_seek(&recipe, offset) : recipe.count;
        cf_part part = at < recipe.count ? cf_recipe_part(&recipe, at)
                                         : (cf_part){here.source != ZEROS, here.end};
        if (hole == (part.piece == 0))
            break;
        offset = CF_MIN(part.end, here.end);
    }
    *out = CF_MIN(offset, size_of(o));
    cf_recipe_close(&recipe);
    return unlock(o, rc);
}

static int begin_change(cf_overlay *o, uint64_t offset, uint64_t len, cf_error *err)
{
    pthread_rwlock_wrlock(&o->lock);
    if (offset > INT64_MAX || len > INT64_MAX - offset)
        return cf_check(err, -EFBIG);
    return reserve(o, err);
}

int cf_overlay_write(cf_overlay *o, uint64_t offset, const void *buf, size_t len, cf_error *err)
{
    int rc = begin_change(o, offset, len, err);

    if (rc == 0 && !o->spool)
        rc = cf_spool_new(cf_store_folder(o->store, CF_FOLDER_TMP), &o->spool, err);
    if (rc == 0 && (rc = cf_spool_write(o->spool, offset, buf, len, err)) == 0)
        mark(o, offset, offset + len, WRITTEN);
    return unlock(o, rc);
}

int cf_overlay_zero(cf_overlay *o, uint64_t offset, uint64_t len, cf_error *err)
{
    int rc = begin_change(o, offset, len, err);

    if (rc == 0)
        mark(o, offset, offset + len, ZEROS);
    return unlock(o, rc);
}

int cf_overlay_truncate(cf_overlay *o, uint64_t size, cf_error *err)
{
    int rc = begin_change(o, size, 0, err);

    if (rc == 0 && size >= size_of(o)) {
        mark(o, size_of(o), size, ZEROS);
    } else if (rc == 0) {
        o->extents.len = size ? (extent_at(o, size - 1) + 1) * sizeof(extent) : 0;
        if (size)
            extents_of(o)[extent_count(o) - 1].end = size;
        if (o->spool && cf_spool_size(o->spool) > size)
            rc = cf_spool_truncate(o->spool, size, err);
    }
    return unlock(o, rc);
}

/* Passes a file's ranges to a writer, or else to a spool. */
typedef struct copy {
    cf_overlay *overlay;
    cf_content_writer *writer;
    cf_recipe stored;
    cf_buf bytes;
} copy;

static int copy_bytes(copy *c, source source, uint64_t start, uint64_t end, cf_error *err)
{
    int rc = c->writer ? 0 : cf_check(err, cf_buf_reserve(&c->bytes, CF_CDC_MAX));
    uint8_t *room = c->bytes.data;

    for (size_t len; rc == 0 && start < end; start += len) {
        len = CF_MIN(end - start, CF_CDC_MAX);
        if (c->writer)
            rc = cf_content_room(c->writer, &len, &room, err);
        if (rc == 0 && (rc = read_source(c->overlay, source, start, room, len, err)) == 0)
            rc = c->writer ? cf_content_filled(c->writer, len, err)
                           : cf_spool_write(c->overlay->flat, start, room, len, err);
    }
    return rc;
}

static int copy_zeros(copy *c, uint64_t len, cf_error *err)
{
    return c->writer ? cf_content_add_zeros(c->writer, len, err) : 0;
}

/* The last piece of a file that has grown is cut again, or each append would leave a tiny one. */
static int copy_stored(copy *c, uint64_t start, uint64_t end, cf_error *err)
{
    uint64_t size = size_of(c->overlay);
    int rc = 0;

    for (size_t i = cf_recipe_seek(&c->stored, start); rc == 0 && start < end; i++) {
        if (i == c->stored.count)
            return cf_fail(err, -EIO, "the file is shorter than its size says");
        cf_part part = cf_recipe_part(&c->stored, i);
        bool whole = start == cf_recipe_start(&c->stored, i) && part.end <= end &&
                     (i + 1 < c->stored.count || part.end == size);
        if (!part.piece)
            rc = copy_zeros(c, CF_MIN(part.end, end) - start, err);
        else if (whole && c->writer && size > CF_CDC_MAX)
            rc = cf_content_add_piece(c->writer, part.piece, part.end - start, err);
        else
            rc = copy_bytes(c, STORED, start, CF_MIN(part.end, end), err);
        start = part.end;
    }
    return rc;
}

static int copy_all(cf_overlay *o, cf_content_writer *writer, cf_error *err)
{
    copy c = {.overlay = o, .writer = writer};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < extent_count(o); i++) {
        extent here = extents_of(o)[i];
        if (here.source == ZEROS)
            rc = copy_zeros(&c, here.end - start_of(o, i), err);
        else if (here.source == WRITTEN)
            rc = copy_bytes(&c, WRITTEN, start_of(o, i), here.end, err);
        else if (c.stored.count ||
                 (rc = cf_recipe_open(o->store, o->content, o->stored_size, &c.stored, err)) == 0)
            rc = copy_stored(&c, start_of(o, i), here.end, err);
    }
    cf_recipe_close(&c.stored);
    cf_buf_free(&c.bytes);
    return rc;
}

int cf_overlay_store(cf_overlay *o, cf_content_writer *writer, const cf_content_hints *hints,
                     uint64_t *content, cf_error *err)
{
    uint64_t written = 0;

    pthread_rwlock_rdlock(&o->lock);
    for (size_t i = 0; i < extent_count(o); i++)
        written += extents_of(o)[i].source == WRITTEN ? extents_of(o)[i].end - start_of(o, i) : 0;
    int rc = cf_content_begin(writer, hints, written, err);
    if (rc == 0 && (rc = copy_all(o, writer, err)) == 0)
        rc = cf_content_end(writer, content, err);
    return unlock(o, rc);
}

void cf_overlay_rebase(cf_overlay *o, uint64_t content)
{
    pthread_rwlock_wrlock(&o->lock);
    o->content = content;
    o->stored_size = size_of(o);
    o->extents.len = 0;
    mark(o, 0, o->stored_size, STORED);
    cf_spool_free(o->spool);
    o->spool = NULL;
    unlock(o, 0);
}

cf_spool *cf_overlay_flatten(cf_overlay *o)
{
    pthread_rwlock_wrlock(&o->lock);
    bool is_flat =
        extent_count(o) == 0 || (extent_count(o) == 1 && extents_of(o)[0].source == WRITTEN);
    if (!is_flat && !o->flat &&
        (cf_spool_new(cf_store_folder(o->store, CF_FOLDER_TMP), &o->flat, NULL) < 0 ||
         copy_all(o, NULL, NULL) < 0)) {
        cf_spool_free(o->flat);
        o->flat = NULL;
    }
    cf_spool *spool = o->flat ? o->flat : o->spool;
    unlock(o, 0);
    return spool;
}
