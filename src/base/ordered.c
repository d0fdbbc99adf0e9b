#include "src/base/ordered.h"

#include <errno.h>
#include <stdlib.h>

static cf_task *job_at(const cf_ordered *queue, uint64_t serial)
{
    return (cf_task *)(queue->jobs + serial % queue->depth * queue->job_bytes);
}

int cf_ordered_open(cf_ordered *queue, size_t depth, size_t job_bytes)
{
    uint8_t *jobs = calloc(depth, job_bytes + sizeof(size_t));

    *queue = (cf_ordered){0};
    if (!jobs)
        return -ENOMEM;
    *queue = (cf_ordered){.jobs = jobs,
                          .weights = (size_t *)(jobs + depth * job_bytes),
                          .depth = depth,
                          .job_bytes = job_bytes};
    return 0;
}

void cf_ordered_close(cf_ordered *queue, void (*release)(void *job))
{
    for (size_t i = 0; i < queue->depth; i++)
        cf_task_cancel(job_at(queue, i));
    for (size_t i = 0; i < queue->depth; i++)
        release(job_at(queue, i));
    free(queue->jobs);
    *queue = (cf_ordered){0};
}

void *cf_ordered_vacant(const cf_ordered *queue)
{
    return cf_ordered_count(queue) < queue->depth ? job_at(queue, queue->added) : NULL;
}

void cf_ordered_add(cf_ordered *queue, void (*run)(cf_task *task), bool pooled, size_t weight)
{
    cf_task *job = job_at(queue, queue->added);

    queue->weights[queue->added++ % queue->depth] = weight;
    queue->weight += weight;
    if (run && pooled)
        cf_task_submit(job, run);
    else if (run)
        run(job);
}

void *cf_ordered_take(cf_ordered *queue)
{
    if (cf_ordered_count(queue) == 0)
        return NULL;
    cf_task *job = job_at(queue, queue->taken);
    cf_task_wait(job);
    queue->weight -= queue->weights[queue->taken++ % queue->depth];
    return job;
}
