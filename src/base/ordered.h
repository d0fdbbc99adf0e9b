/* Jobs that run on the pool, several at once, and come back in the order in which they were added.
 *
 * Invariants: the jobs lie in a ring and are used again, so each keeps its buffers; a job that was
 * taken stays as it is until it is added again. One thread at a time may use a queue. */
#ifndef CF_BASE_ORDERED_H
#define CF_BASE_ORDERED_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "src/base/pool.h"

/* Zeroed, it is closed. Only `weight` may be read from outside. */
typedef struct cf_ordered {
    uint8_t *jobs;
    size_t *weights;
    size_t depth, job_bytes;
    uint64_t added, taken;
    size_t weight; /* of the jobs that are in flight */
} cf_ordered;

/* A job is a struct of `job_bytes` that begins with a cf_task, and starts zeroed. Returns 0 or
 * -ENOMEM. */
int cf_ordered_open(cf_ordered *queue, size_t depth, size_t job_bytes);
/* Drops the jobs that have not started, waits for the rest, and calls `release` on every job. */
void cf_ordered_close(cf_ordered *queue, void (*release)(void *job));

/* The job to set up and add next, or NULL if all are in flight. */
void *cf_ordered_vacant(const cf_ordered *queue);
/* Adds the vacant job. Unless `pooled`, it runs at once on this thread; a NULL `run` does nothing.
 */
void cf_ordered_add(cf_ordered *queue, void (*run)(cf_task *task), bool pooled, size_t weight);
/* Waits for the oldest job and gives it, or NULL if none is in flight. */
void *cf_ordered_take(cf_ordered *queue);

static inline size_t cf_ordered_count(const cf_ordered *queue)
{
    return (size_t)(queue->added - queue->taken);
}
#endif
