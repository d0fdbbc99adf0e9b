/* The process's worker threads: one per CPU, or COLFS_THREADS.
 *
 * Invariants: a task never waits for a task that it did not submit, nor for input; a waiter runs
 * its task itself if it is still queued, so work finishes even if no thread can start; a forked
 * child gets workers of its own. */
#ifndef CF_POOL_H
#define CF_POOL_H

/* Embed one in the work's own struct. A zeroed task is idle. */
typedef struct cf_task {
    void (*run)(struct cf_task *task);
    struct cf_task *next, *prev;
    int state;
} cf_task;

unsigned cf_pool_threads(void);
void cf_task_submit(cf_task *task, void (*run)(cf_task *task));
/* Returns once the task is idle again. */
void cf_task_wait(cf_task *task);
/* As cf_task_wait, but a task that has not started never does. Returns whether it was dropped. */
int cf_task_cancel(cf_task *task);
#endif
