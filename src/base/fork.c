#include "src/base/fork.h"

#include <time.h>

/* The wait is bounded because the work may itself be waiting for the forking thread. */
#define WAIT_SECONDS 30

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static cf_fork_guard *guards;
static unsigned working, forking; /* threads */
static bool unsafe;
static _Thread_local unsigned depth;

void cf_fork_defer(void)
{
    if (depth++ > 0)
        return;
    pthread_mutex_lock(&mutex);
    while (forking)
        pthread_cond_wait(&changed, &mutex);
    working++;
    pthread_mutex_unlock(&mutex);
}

void cf_fork_allow(void)
{
    if (--depth > 0)
        return;
    pthread_mutex_lock(&mutex);
    working--;
    if (forking)
        pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
}

bool cf_fork_was_unsafe(void)
{
    return unsafe;
}

static void before(void)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += WAIT_SECONDS;
    pthread_mutex_lock(&mutex);
    forking++;
    while (working > (depth > 0) && pthread_cond_timedwait(&changed, &mutex, &deadline) == 0)
        continue;
    for (cf_fork_guard *guard = guards; guard; guard = guard->next) {
        pthread_mutex_lock(guard->mutex);
        if (guard->before)
            guard->before();
    }
}

static void in_parent(void)
{
    for (cf_fork_guard *guard = guards; guard; guard = guard->next)
        pthread_mutex_unlock(guard->mutex);
    forking--;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
}

static void in_child(void)
{
    for (cf_fork_guard *guard = guards; guard; guard = guard->next) {
        if (guard->in_child)
            guard->in_child();
        pthread_mutex_unlock(guard->mutex);
    }
    unsafe |= working > (depth > 0);
    working = depth > 0;
    forking = 0;
    pthread_cond_init(&changed, NULL);
    pthread_mutex_unlock(&mutex);
}

static void set_up(void)
{
    pthread_atfork(before, in_parent, in_child);
}

void cf_fork_register(cf_fork_guard *guard)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (guard->registered)
        return;
    pthread_once(&once, set_up);
    pthread_mutex_lock(&mutex);
    if (!guard->registered) {
        guard->next = guards;
        guards = guard;
        guard->registered = true;
    }
    pthread_mutex_unlock(&mutex);
}
