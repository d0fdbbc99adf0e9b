#include "src/remote/lazy/ranges.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/cancel.h"
#include "src/base/fork.h"
#include "src/base/process/thread.h"
#include "src/remote/address.h"
#include "src/remote/lazy/disk_cache.h"
#include "src/remote/lazy/origin.h"
#include "src/remote/parallel.h"

#define BLOCK_BYTES (128U << 10)
#define RUN_BYTES (2U << 20)
#define MEMORY_BYTES (96U << 20)
#define WORKERS_MAX 24
/* A reader who has come this far in order is fetched ahead of, by as much again up to a limit. */
#define STREAK_BYTES (512U << 10)
#define AHEAD_BYTES (16U << 20)

typedef enum run_state { QUEUED, LOADING, LOADED } run_state;

/* Neighbouring blocks of one file. No two listed runs overlap. */
typedef struct run {
    struct run *next;
    uint64_t id, start, end;
    run_state state;
    unsigned readers;
    uint64_t used;   /* the handle's clock when it was listed or last read */
    bool expected;   /* a reader announced it, and will announce what follows */
    uint64_t streak; /* bytes read in order up to its end, or 0 until it is read */
    cf_buf bytes;
    cf_error failure;
    char origin[];
} run;

struct cf_ranges {
    cf_origins *origins;
    run *runs;
    uint64_t bytes, clock;
    unsigned workers, generation;
    _Atomic bool closing;
};

/* One lock for all handles, so that a fork can take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned generation;

static void in_child(void)
{

    pthread_cond_init(&changed, NULL);
    generation++;
}

/* A child abandons its parent's runs, since the threads that load them are not there. */
static void enter(cf_ranges *f)
{
    pthread_mutex_lock(&lock);
    if (f->generation != generation)
        *f = (cf_ranges){.origins = f->origins, .generation = generation};
}

cf_ranges *cf_ranges_new(void)
{
    static cf_fork_guard guard = {.mutex = &lock, .in_child = in_child};
    cf_ranges *f = calloc(1, sizeof *f);

    cf_fork_register(&guard);
    if (f && !(f->origins = cf_origins_new())) {
        free(f);
        return NULL;
    }
    return f;
}

static void discard(cf_ranges *f, run *r)
{
    run **link = &f->runs;

    while (*link != r)
        link = &(*link)->next;
    *link = r->next;
    f->bytes -= r->end - r->start;
    cf_buf_free(&r->bytes);
    free(r);
}

void cf_ranges_free(cf_ranges *f)
{
    if (!f)
        return;
    enter(f);
    f->closing = true;
    while (f->workers > 0)
        pthread_cond_wait(&changed, &lock);
    while (f->runs)
        discard(f, f->runs);
    pthread_mutex_unlock(&lock);
    cf_origins_free(f->origins);
    free(f);
}

/* `name` starts with `len` bytes that identify the file. */
static const char *block_key(cf_buf *name, size_t len, uint64_t offset)
{
    name->len = len;
    return cf_buf_printf(name, " %" PRIu64, offset) < 0 ? NULL : (const char *)name->data;
}

/* Takes the first blocks from the disk while it has them, and asks the server for the rest. */
static int load(cf_origins *origins, run *r, cf_error *err)
{
    cf_buf name = {0}, fetched = {0};
    int rc = cf_origin_identify(origins, r->origin, r->id, &name, err);
    size_t len = name.len;
    uint64_t at = r->start;
    const char *key;

    while (rc == 0 && at < r->end && (key = block_key(&name, len, at)) &&
           cf_disk_cache_get(key, &r->bytes) &&
           r->start + r->bytes.len == CF_MIN(at + BLOCK_BYTES, r->end))
        at = r->start + r->bytes.len;
    r->bytes.len = at - r->start;
    if (rc == 0)
        rc = cf_origin_read(origins, r->origin, r->id, at, r->end - at, &fetched, err);
    for (size_t i = 0; rc == 0 && i < fetched.len && (key = block_key(&name, len, at + i));
         i += BLOCK_BYTES)
        cf_disk_cache_put(key, cf_bytes_of(fetched.data + i, CF_MIN(BLOCK_BYTES, fetched.len - i)));
    if (rc == 0)
        rc = cf_check(err, cf_buf_add(&r->bytes, fetched.data, fetched.len));
    cf_buf_free(&fetched);
    cf_buf_free(&name);
    return rc;
}

/* Called and returns with the lock held, as are the functions up to cf_ranges_read. */
static void perform(cf_ranges *f, run *r)
{
    r->state = LOADING;
    pthread_mutex_unlock(&lock);
    int rc = load(f->origins, r, &r->failure);
    pthread_mutex_lock(&lock);
    /* Another reader may still want what this one gave up. */
    r->failure.code = rc == -EINTR ? 0 : rc;
    r->state = rc == -EINTR ? QUEUED : LOADED;
    if (rc == -EINTR)
        cf_buf_clear(&r->bytes);
    /* What was only wished for must not keep asking a server that fails. */
    for (run *other = f->runs, *next; rc < 0 && other; other = next) {
        next = other->next;
        if (other != r && other->state == QUEUED && other->readers == 0)
            discard(f, other);
    }
    pthread_cond_broadcast(&changed);
}

static run *oldest(const cf_ranges *f, run_state state)
{
    run *found = NULL;

    for (run *r = f->runs; r; r = r->next)
        if (r->state == state && r->readers == 0 && (!found || r->used < found->used))
            found = r;
    return found;
}

static bool is_closing(void *ranges)
{
    const cf_ranges *f = ranges;

    return f->closing;
}

static void *work(void *ranges)
{
    const cf_cancel_hook hook = {.cancelled = is_closing, .context = ranges};
    cf_ranges *f = ranges;

    cf_cancel_set(&hook);
    pthread_mutex_lock(&lock);
    for (run *r; !f->closing && (r = oldest(f, QUEUED));) {
        perform(f, r);
        if (r->failure.code && r->readers == 0)
            discard(f, r);
    }
    f->workers--;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    cf_cancel_set(NULL);
    return NULL;
}

static run *find(const cf_ranges *f, uint64_t id, uint64_t offset)
{
    run *r = f->runs;

    while (r && !(r->id == id && r->start <= offset && offset < r->end))
        r = r->next;
    return r;
}

/* Lists a run from the block of `offset`, which none has, towards `end`. */
static run *add(cf_ranges *f, const cf_datafile_record *file, uint64_t offset, uint64_t end)
{
    size_t origin_bytes = strlen(file->origin) + 1;
    run *r = calloc(1, sizeof *r + origin_bytes);

    if (!r)
        return NULL;
    for (run *old; f->bytes > MEMORY_BYTES && (old = oldest(f, LOADED));)
        discard(f, old);
    r->id = file->id;
    r->start = offset - offset % BLOCK_BYTES;
    end += (BLOCK_BYTES - end % BLOCK_BYTES) % BLOCK_BYTES;
    r->end = CF_MIN(CF_MIN(end, r->start + RUN_BYTES), file->size);
    for (const run *other = f->runs; other; other = other->next)
        if (other->id == r->id && other->start > r->start)
            r->end = CF_MIN(r->end, other->start);
    memcpy(r->origin, file->origin, origin_bytes);
    r->used = ++f->clock;
    r->next = f->runs;
    f->runs = r;
    f->bytes += r->end - r->start;
    return r;
}

static void queue(cf_ranges *f, const cf_datafile_record *file, uint64_t offset, uint64_t end,
                  bool expected)
{
    pthread_t thread;

    for (run *r; offset < CF_MIN(end, file->size); offset = r->end) {
        if ((r = find(f, file->id, offset)))
            continue;
        if (f->bytes > MEMORY_BYTES + RUN_BYTES && !oldest(f, LOADED))
            return;
        if (!(r = add(f, file, offset, end)))
            return;
        r->expected = expected;
        if (f->workers < WORKERS_MAX && cf_thread_start(&thread, NULL, work, f) == 0) {
            pthread_detach(thread);
            f->workers++;
        }
    }
}

static void read_ahead(cf_ranges *f, const cf_datafile_record *file, run *r)
{
    if (r->streak > 0)
        return;
    const run *before = r->start > 0 ? find(f, r->id, r->start - 1) : NULL;
    uint64_t behind = before && !before->expected ? before->streak : 0;
    r->streak = behind + r->end - r->start;
    if (!r->expected && behind >= STREAK_BYTES)
        queue(f, file, r->end, r->end + CF_MIN(r->streak, AHEAD_BYTES), false);
}

static int unreadable(const cf_error *why, cf_error *err)
{
    return cf_fail(err, why->code == -ENOMEM ? -ENOMEM : -EIO, "%s", why->message);
}

/* Returns 0 once the run is loaded, by this thread or another, or -EINTR. */
static int await(cf_ranges *f, run *r, cf_error *err)
{
    int rc = 0;

    while (rc == 0 && r->state != LOADED) {
        struct timespec until = cf_parallel_next_poll();
        if (r->state == QUEUED)
            perform(f, r);
        else
            pthread_cond_timedwait(&changed, &lock, &until);
        if (r->state == LOADED)
            break;
        /* The hook may wait for locks of its own, such as Python's. */
        pthread_mutex_unlock(&lock);
        rc = cf_cancel_check(err);
        pthread_mutex_lock(&lock);
    }
    return rc;
}

/* Appends what one run has of [offset, end). */
static int read_some(cf_ranges *f, const cf_datafile_record *file, uint64_t offset, uint64_t end,
                     cf_buf *out, cf_error *err)
{
    run *r = find(f, file->id, offset);

    if (!r && !(r = add(f, file, offset, end)))
        return cf_check(err, -ENOMEM);
    r->readers++;
    r->used = ++f->clock;
    queue(f, file, r->end, CF_MIN(end, r->end + AHEAD_BYTES), false);
    read_ahead(f, file, r);
    int rc = await(f, r, err);
    if (rc == 0 && r->failure.code)
        rc = unreadable(&r->failure, err);
    else if (rc == 0)
        rc = cf_check(err, cf_buf_add(out, r->bytes.data + (offset - r->start),
                                      CF_MIN(end, r->end) - offset));
    if (--r->readers == 0 && r->state == LOADED && r->failure.code)
        discard(f, r);
    return rc;
}

int cf_ranges_read(cf_ranges *f, const cf_datafile_record *file, uint64_t offset, size_t len,
                   cf_buf *out, cf_error *err)
{
    int rc = 0;

    cf_buf_clear(out);
    if (!cf_is_address(file->origin)) {
        cf_error failure = {0};
        rc = cf_origin_read(f->origins, file->origin, file->id, offset, len, out, &failure);
        return rc == 0 ? 0 : unreadable(&failure, err);
    }
    enter(f);
    while (rc == 0 && out->len < len)
        rc = read_some(f, file, offset + out->len, offset + len, out, err);
    pthread_mutex_unlock(&lock);
    return rc;
}

void cf_ranges_prefetch(cf_ranges *f, const cf_datafile_record *file, uint64_t offset, uint64_t len)
{
    if (!cf_is_address(file->origin))
        return;
    enter(f);
    queue(f, file, offset, offset + CF_MIN(len, MEMORY_BYTES / 2), true);
    pthread_mutex_unlock(&lock);
}

void cf_ranges_forget(cf_ranges *f, const cf_datafile_record *file)
{
    cf_buf name = {0};
    bool known = cf_origin_identify(f->origins, file->origin, file->id, &name, NULL) == 0;
    size_t len = name.len;
    const char *key;

    for (uint64_t at = 0; known && at < file->size && (key = block_key(&name, len, at));
         at += BLOCK_BYTES)
        cf_disk_cache_drop(key);
    cf_buf_free(&name);
}
