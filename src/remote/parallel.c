#include "src/remote/parallel.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "src/base/io.h"

#define FIRST_PAUSE_MICROS 100000U
#define DOUBLINGS 5U

typedef struct batch {
    size_t count;
    cf_parallel_fn run;
    void *context;
    _Atomic size_t next;
    _Atomic int rc;
    cf_error *err;
} batch;

static void *work(void *argument)
{
    batch *b = argument;
    cf_error err = {0};

    for (size_t index; b->rc == 0 && (index = b->next++) < b->count;) {
        int rc = b->run(b->context, index, &err), none = 0;
        if (rc < 0 && atomic_compare_exchange_strong(&b->rc, &none, rc) && b->err)
            *b->err = err;
    }
    return NULL;
}

bool cf_parallel_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

int cf_parallel(size_t count, size_t width, cf_parallel_fn run, void *context, cf_error *err)
{
    batch b = {.count = count, .run = run, .context = context, .err = err};
    pthread_t threads[CF_PARALLEL_MAX];
    size_t started = 0;

    width = CF_MIN(count, CF_MIN(width, CF_PARALLEL_MAX));
    while (started + 1 < width && cf_parallel_thread(&threads[started], work, &b))
        started++;
    work(&b);
    while (started > 0)
        pthread_join(threads[--started], NULL);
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
