#include "src/render/pass.h"

#include <errno.h>
#include <stdlib.h>

#include "src/base/pool.h"

#define JOBS_PER_THREAD 4
#define WEIGHT_MAX (64U << 20)

typedef struct job {
    cf_task task;
    struct job *next;
    cf_form *form;
    cf_passed passed;
    uint64_t weight;
    bool pooled;
    int rc;
    cf_error err;
} job;

typedef struct job_queue {
    cf_form *form;
    cf_cursor *cursor; /* NULL once it has ended */
    job *first, *last, *spare;
    unsigned count;
    uint64_t weight;
} job_queue;

static void run_job(cf_task *task)
{
    job *self = (job *)task;
    cf_passed *passed = &self->passed;
    cf_portion portion = {.rows = UINT32_MAX};

    if (!passed->written) {
        self->rc = cf_form_measure(self->form, &passed->slice, &passed->portions, &self->err);
        return;
    }
    cf_buf_clear(&passed->portions);
    self->rc = cf_form_write(self->form, &passed->slice, &portion, &passed->bytes, &self->err);
    if (self->rc == 0 && portion.rows > 0)
        self->rc = cf_check(&self->err, cf_buf_add(&passed->portions, &portion, sizeof portion));
}

/* Queues the next slice, or closes the cursor if there is none. */
static int start_job(job_queue *queue, bool write, cf_error *err)
{
    if (!queue->spare && !(queue->spare = calloc(1, sizeof(job))))
        return cf_check(err, -ENOMEM);
    job *fresh = queue->spare;
    const cf_slice *slice = &fresh->passed.slice;
    int rc = cf_cursor_next(queue->cursor, &fresh->passed.slice, err);
    if (rc <= 0) {
        cf_cursor_close(queue->cursor);
        queue->cursor = NULL;
        return rc;
    }
    queue->spare = fresh->next;
    fresh->next = NULL;
    fresh->form = queue->form;
    fresh->passed.written = write && !queue->form->blobs;
    fresh->weight = cf_form_weight(queue->form, slice);
    /* The caller is about to wait for the first, so may as well run it. */
    fresh->pooled =
        queue->first && (write || !slice->whole) && cf_form_suits_pool(queue->form, slice);
    *(queue->first ? &queue->last->next : &queue->first) = fresh;
    queue->last = fresh;
    queue->count++;
    queue->weight += fresh->weight;
    if (fresh->pooled)
        cf_task_submit(&fresh->task, run_job);
    return 0;
}

static int finish_job(job_queue *queue, cf_pass *pass, cf_error *err)
{
    job *done = queue->first;

    if (done->pooled)
        cf_task_wait(&done->task);
    else
        run_job(&done->task);
    queue->first = done->next;
    queue->count--;
    queue->weight -= done->weight;
    done->next = queue->spare;
    queue->spare = done;
    if (done->rc < 0)
        return cf_fail(err, done->rc, "%s", done->err.message);
    return pass->visit(pass, &done->passed, err);
}

static void free_jobs(job *list)
{
    for (job *next; list; list = next) {
        next = list->next;
        cf_task_cancel(&list->task);
        cf_slice_free(&list->passed.slice);
        cf_buf_free(&list->passed.portions);
        cf_buf_free(&list->passed.bytes);
        free(list);
    }
}

int cf_pass_run(cf_pass *pass, cf_form *form, cf_error *err)
{
    job_queue queue = {.form = form};
    /* The queue starts short, since a caller may want only the first rows. */
    unsigned depth = 1, depth_max = JOBS_PER_THREAD * cf_pool_threads();

    if (!cf_form_has_body(form))
        return 0;
    int rc = cf_cursor_open(form->view, 0, 0, &queue.cursor, err);
    while (rc == 0 && (queue.cursor || queue.first)) {
        if (queue.cursor && queue.count < depth && queue.weight < WEIGHT_MAX) {
            rc = start_job(&queue, pass->write, err);
        } else {
            rc = finish_job(&queue, pass, err);
            depth = CF_MIN(2 * depth, depth_max);
        }
    }
    free_jobs(queue.first);
    free_jobs(queue.spare);
    cf_cursor_close(queue.cursor);
    return CF_MIN(rc, 0);
}
