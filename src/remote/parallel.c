#include "src/remote/parallel.h"

#include <errno.h>
#include <stdatomic.h>
#include <time.h>

#include "src/base/cancel.h"
#include "src/base/io.h"
#include "src/base/process/thread.h"

#define FIRST_PAUSE_MICROS 100000U
#define DOUBLINGS 5U
#define POLL_NANOS 50000000
#define NANOS 1000000000

typedef struct batch {
    size_t count;
    cf_parallel_fn run;
    void *context;
    _Atomic size_t next;
    _Atomic int rc;
    cf_error *err;
} batch;

static void keep_failure(batch *b, int rc, const cf_error *err)
{
    int none = 0;

    if (rc < 0 && atomic_compare_exchange_strong(&b->rc, &none, rc) && b->err)
        *b->err = *err;
}

static void work(batch *b)
{
    cf_error err = {0};

    for (size_t index; b->rc == 0 && (index = b->next++) < b->count;) {
        int rc = b->run(b->context, index, &err);
        keep_failure(b, rc == 0 && b->next < b->count ? cf_cancel_check(&err) : rc, &err);
    }
}

static bool is_interrupted(void *argument)
{
    const batch *b = argument;

    return b->rc == -EINTR;
}

static void *help(void *argument)
{
    const cf_cancel_hook hook = {.cancelled = is_interrupted, .context = argument};

    cf_cancel_set(&hook);
    work(argument);
    cf_cancel_set(NULL);
    return NULL;
}

struct timespec cf_parallel_next_poll(void)
{
    int64_t when = cf_now() + POLL_NANOS;

    return (struct timespec){(time_t)(when / NANOS), (long)(when % NANOS)};
}

static void join(batch *b, pthread_t thread)
{
    struct timespec until = cf_parallel_next_poll();
    cf_error err = {0};

    for (; pthread_timedjoin_np(thread, NULL, &until) == ETIMEDOUT; until = cf_parallel_next_poll())
        keep_failure(b, cf_cancel_check(&err), &err);
}

int cf_parallel(size_t count, size_t width, cf_parallel_fn run, void *context, cf_error *err)
{
    batch b = {.count = count, .run = run, .context = context, .err = err};
    pthread_t threads[CF_PARALLEL_MAX];
    size_t started = 0;

    width = CF_MIN(count, CF_MIN(width, CF_PARALLEL_MAX));
    while (started + 1 < width && cf_thread_start(&threads[started], NULL, help, &b) == 0)
        started++;
    work(&b);
    while (started > 0)
        join(&b, threads[--started]);
    return b.rc;
}

void cf_back_off(unsigned attempt)
{
    /* The clock's low digits are random enough to keep writers out of step. */
    uint64_t noise = (uint64_t)cf_now() * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    uint64_t micros = noise % (FIRST_PAUSE_MICROS << CF_MIN(attempt, DOUBLINGS));

    nanosleep(&(struct timespec){(time_t)(micros / 1000000), (long)(micros % 1000000 * 1000)},
              NULL);
}
