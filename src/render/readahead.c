#include "src/render/readahead.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "src/base/pool.h"

/* Past either, a new part takes the place of an old one. */
#define PARTS_MAX 64
#define BYTES_MAX (48U << 20)
/* Writing ahead goes on until it has both this many bytes and a part for each thread, and stops at
 * half of either limit above. */
#define AHEAD_BYTES (1U << 20)
/* One read may straddle two portions, so it takes more to show that a reader goes in order. */
#define STREAK_MIN 2

/* The padding of a Parquet chunk, which its part does not hold. */
static uint8_t zeros[128 << 10];

struct cf_part {
    cf_task task;
    cf_form *form;
    cf_spot spot;

    /* Under the readahead's lock. */
    cf_part *next;
    uint64_t start, size; /* a size of 0 holds nothing */
    uint64_t largest;     /* size so far, since its memory is reused */
    uint64_t served;      /* bytes handed out */
    uint64_t stamp;       /* when it was last wanted */
    unsigned streak;      /* how many portions before it were wanted in order */
    unsigned pins;

    pthread_mutex_t writing;
    bool written;
    cf_buf bytes;
};

struct cf_readahead {
    pthread_mutex_t lock;
    cf_map *map;
    cf_part *parts;
    uint64_t clock;
};

cf_readahead *cf_readahead_new(cf_map *map)
{
    cf_readahead *readahead = malloc(sizeof *readahead);

    if (readahead)
        *readahead = (cf_readahead){.lock = PTHREAD_MUTEX_INITIALIZER, .map = map};
    return readahead;
}

static void free_part(cf_part *part)
{
    cf_task_cancel(&part->task);
    cf_spot_free(&part->spot);
    cf_buf_free(&part->bytes);
    pthread_mutex_destroy(&part->writing);
    free(part);
}

void cf_readahead_free(cf_readahead *readahead)
{
    if (!readahead)
        return;
    for (cf_part *part = readahead->parts, *next; part; part = next) {
        next = part->next;
        free_part(part);
    }
    pthread_mutex_destroy(&readahead->lock);
    free(readahead);
}

static int write_part(cf_part *part, cf_error *err)
{
    cf_spot *spot = &part->spot;
    cf_portion portion = spot->portion;
    int rc = 0;

    pthread_mutex_lock(&part->writing);
    if (!part->written) {
        rc = portion.slices
                 ? cf_form_write_chunk(part->form, spot->slices, &portion, &part->bytes, err)
                 : cf_form_write(part->form, spot->slices, &portion, &part->bytes, err);
        if (rc == 0 && portion.size != spot->portion.size)
            rc = cf_form_mismatch(part->form, spot->slices->fragment, err);
        part->written = rc == 0;
    }
    pthread_mutex_unlock(&part->writing);
    return rc;
}

static void write_ahead(cf_task *task)
{
    cf_error unheard = {0};

    write_part((cf_part *)task, &unheard);
}

static cf_part *find_part(const cf_readahead *readahead, uint64_t offset)
{
    cf_part *part = readahead->parts;

    while (part && offset - part->start >= part->size)
        part = part->next;
    return part;
}

/* Whoever has read all of a part is unlikely to come back, so those go before the oldest. */
static uint64_t worth(const cf_part *part)
{
    return part->served >= part->size ? 0 : part->stamp;
}

static bool is_full(const cf_readahead *readahead)
{
    uint64_t bytes = 0;
    unsigned count = 0;

    for (const cf_part *part = readahead->parts; part; part = part->next, count++)
        bytes += part->largest;
    return count >= PARTS_MAX || bytes >= BYTES_MAX;
}

/* Takes out of the readahead a part that should make way for a new one, if there is any. */
static cf_part *evict(cf_readahead *readahead)
{
    cf_part **least = NULL;

    for (cf_part **link = &readahead->parts; *link; link = &(*link)->next)
        if ((*link)->pins == 0 && (!least || worth(*link) < worth(*least)))
            least = link;
    if (!least || (worth(*least) > 0 && !is_full(readahead)))
        return NULL;
    cf_part *part = *least;
    *least = part->next;
    cf_task_cancel(&part->task);
    return part;
}

static cf_part *blank_part(cf_readahead *readahead)
{
    cf_part *part = evict(readahead);

    for (; part && is_full(readahead); part = evict(readahead))
        free_part(part);
    if (!part) {
        part = malloc(sizeof *part);
        if (!part)
            return NULL;
        *part = (cf_part){.form = readahead->map->form, .writing = PTHREAD_MUTEX_INITIALIZER};
    }
    part->size = part->served = 0;
    part->written = false;
    part->next = readahead->parts;
    readahead->parts = part;
    return part;
}

/* Adds the part that holds an offset, yet to be written. */
static int add_part(cf_readahead *readahead, uint64_t offset, cf_part **out, cf_error *err)
{
    const cf_part *before = find_part(readahead, offset - 1);
    unsigned streak = before ? CF_MIN(before->streak + 1, PARTS_MAX) : 0;
    cf_part *part = *out = blank_part(readahead);

    if (!part)
        return cf_check(err, -ENOMEM);
    int rc = cf_map_seek(readahead->map, offset, &part->spot, err);
    if (rc < 0)
        return rc;
    part->start = part->spot.offset;
    part->size = part->spot.portion.size;
    part->largest = CF_MAX(part->largest, part->size);
    part->streak = streak;
    part->stamp = ++readahead->clock;
    return 0;
}

static bool wants_more(const cf_part *reading, unsigned count, uint64_t bytes)
{
    if (reading->streak < STREAK_MIN || count >= CF_MIN(2 * reading->streak, PARTS_MAX / 2))
        return false;
    return bytes < AHEAD_BYTES || (count <= cf_pool_threads() && bytes < BYTES_MAX / 2);
}

/* An engine reads only some of Parquet's chunks, so it takes a longer streak to go past one. */
static bool leaves_chunk(const cf_map *map, const cf_part *reading, uint64_t offset)
{
    uint64_t end;

    return map->form->output == CF_SOURCE_PARQUET && reading->streak < PARTS_MAX &&
           cf_index_find(map->index, offset, &end)->leaf != reading->spot.portion.leaf;
}

/* Starts on the portions that follow a pinned one. A failure waits for the reader that gets there.
 */
static void look_ahead(cf_readahead *readahead, const cf_part *reading)
{
    uint64_t start = reading->start + reading->size, offset = start;
    cf_error unheard;

    for (unsigned count = 0;
         offset < readahead->map->size && wants_more(reading, count, offset - start); count++) {
        cf_part *part = find_part(readahead, offset);
        if (!part && leaves_chunk(readahead->map, reading, offset))
            return;
        if (!part) {
            unheard.code = 0;
            if (add_part(readahead, offset, &part, &unheard) < 0 ||
                !cf_form_suits_pool(part->form, part->spot.slices))
                return;
            cf_task_submit(&part->task, write_ahead);
        }
        offset = part->start + part->size;
    }
}

int cf_readahead_pin(cf_readahead *readahead, uint64_t offset, size_t len, cf_part **out,
                     struct iovec *bytes, cf_error *err)
{
    pthread_mutex_lock(&readahead->lock);
    cf_part *part = find_part(readahead, offset);
    int rc = part ? 0 : add_part(readahead, offset, &part, err);
    if (rc < 0) {
        pthread_mutex_unlock(&readahead->lock);
        return rc;
    }
    size_t skip = offset - part->start;
    len = CF_MIN(len, part->size - skip);
    if (part->spot.portion.slices)
        len = CF_MIN(len, sizeof zeros);
    part->pins++;
    part->stamp = ++readahead->clock;
    if (part->served == 0)
        look_ahead(readahead, part);
    part->served += len;
    pthread_mutex_unlock(&readahead->lock);

    /* If the pool has not begun it, this thread is sooner. */
    cf_task_cancel(&part->task);
    rc = write_part(part, err);
    if (rc < 0) {
        cf_readahead_unpin(readahead, part);
        return rc;
    }
    *bytes = skip < part->bytes.len
                 ? (struct iovec){part->bytes.data + skip, CF_MIN(len, part->bytes.len - skip)}
                 : (struct iovec){zeros, len};
    *out = part;
    return 0;
}

void cf_readahead_unpin(cf_readahead *readahead, cf_part *part)
{
    if (!part)
        return;
    pthread_mutex_lock(&readahead->lock);
    part->pins--;
    pthread_mutex_unlock(&readahead->lock);
}
