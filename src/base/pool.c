#include "src/base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>

#include "src/base/fork.h"
#include "src/base/process/thread.h"

#define THREADS_MAX 64
#define STACK_BYTES (2U << 20)

enum { IDLE, QUEUED, RUNNING };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t queued, finished;
    cf_task queue; /* a ring's head */
    unsigned limit, started, sleeping;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .queued = PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER,
          .queue = {.next = &pool.queue, .prev = &pool.queue}};

static pthread_once_t once = PTHREAD_ONCE_INIT;

static void in_child(void)
{
    pool.started = pool.sleeping = 0;
    pthread_cond_init(&pool.queued, NULL);
    pthread_cond_init(&pool.finished, NULL);
}

static void set_up(void)
{
    static cf_fork_guard guard = {.mutex = &pool.lock, .in_child = in_child};
    const char *setting = getenv("COLFS_THREADS");
    long count = setting ? strtol(setting, NULL, 10) : 0;
    cpu_set_t cpus;

    if (count < 1)
        count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    pool.limit = count > THREADS_MAX ? THREADS_MAX : (unsigned)count;
    cf_fork_register(&guard);
}

unsigned cf_pool_threads(void)
{
    pthread_once(&once, set_up);
    return pool.limit;
}

static void unlink_task(cf_task *task)
{
    task->prev->next = task->next;
    task->next->prev = task->prev;
}

/* Runs a task unless another thread has taken it, or the first in the queue for NULL. A task that
 * ran across a fork would never finish in the child. Called and returns with the lock held. */
static void run_task(cf_task *task)
{
    pthread_mutex_unlock(&pool.lock);
    cf_fork_defer();
    pthread_mutex_lock(&pool.lock);
    task = task ? task : pool.queue.next;
    if (task->state == QUEUED) {
        unlink_task(task);
        task->state = RUNNING;
        pthread_mutex_unlock(&pool.lock);
        task->run(task);
        pthread_mutex_lock(&pool.lock);
        task->state = IDLE;
        pthread_cond_broadcast(&pool.finished);
    }
    pthread_mutex_unlock(&pool.lock);
    cf_fork_allow();
    pthread_mutex_lock(&pool.lock);
}

static void *work(void *unused)
{
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        if (pool.queue.next != &pool.queue) {
            run_task(NULL);
            continue;
        }
        pool.sleeping++;
        pthread_cond_wait(&pool.queued, &pool.lock);
        pool.sleeping--;
    }
    return unused;
}

static void start_worker(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pool.started += cf_thread_start(&thread, &attributes, work, NULL) == 0;
    pthread_attr_destroy(&attributes);
}

void cf_task_submit(cf_task *task, void (*run)(cf_task *task))
{
    unsigned limit = cf_pool_threads();

    pthread_mutex_lock(&pool.lock);
    *task = (cf_task){run, &pool.queue, pool.queue.prev, QUEUED};
    task->prev->next = pool.queue.prev = task;
    if (pool.started < limit && (!pool.sleeping || pool.queue.next != task))
        start_worker();
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_signal(&pool.queued);
}

static int settle(cf_task *task, bool drop)
{
    pthread_mutex_lock(&pool.lock);
    int dropped = drop && task->state == QUEUED;
    if (dropped) {
        unlink_task(task);
        task->state = IDLE;
    }
    /* Running only its own task keeps a waiter's locks and transaction away from others' work. */
    if (task->state == QUEUED)
        run_task(task);
    while (task->state != IDLE)
        pthread_cond_wait(&pool.finished, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
    return dropped;
}

void cf_task_wait(cf_task *task)
{
    settle(task, false);
}

int cf_task_cancel(cf_task *task)
{
    return settle(task, true);
}
