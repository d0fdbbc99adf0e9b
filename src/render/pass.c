#include "src/render/pass.h"

#include <errno.h>

#include "src/base/cancel.h"
#include "src/base/ordered.h"

#define JOBS_PER_THREAD 4
#define WEIGHT_MAX (64U << 20)

typedef struct job {
    cf_task task;
    cf_form *form;
    int (*measure)(cf_form *form, cf_slice *slice, cf_buf *portions, cf_error *err);
    cf_passed passed;
    int rc;
    cf_error err;
} job;

static void run_job(cf_task *task)
{
    job *self = (job *)task;
    cf_passed *passed = &self->passed;
    cf_portion portion = {.rows = UINT32_MAX};

    if (!passed->written) {
        self->rc = self->measure(self->form, &passed->slice, &passed->portions, &self->err);
        return;
    }
    cf_buf_clear(&passed->portions);
    self->rc = cf_form_write(self->form, &passed->slice, &portion, &passed->bytes, &self->err);
    if (self->rc == 0 && portion.rows > 0)
        self->rc = cf_check(&self->err, cf_buf_add(&passed->portions, &portion, sizeof portion));
}

static void release_job(void *object)
{
    cf_passed *passed = &((job *)object)->passed;

    cf_slice_free(&passed->slice);
    cf_buf_free(&passed->portions);
    cf_buf_free(&passed->bytes);
}

/* Queues the next slice. Returns 1, 0 if there is none, or -errno. */
static int start_job(cf_ordered *queue, cf_cursor *cursor, cf_form *form, const cf_pass *pass,
                     cf_error *err)
{
    job *fresh = cf_ordered_vacant(queue);
    const cf_slice *slice = &fresh->passed.slice;
    int rc = cf_cursor_next(cursor, &fresh->passed.slice, err);

    if (rc <= 0)
        return rc;
    fresh->form = form;
    fresh->measure = pass->measure ? pass->measure : cf_form_measure;
    fresh->passed.written = pass->write && !form->blobs;
    /* The caller is about to wait for the first, so may as well run it. */
    bool pooled = cf_ordered_count(queue) > 0 && (pass->write || pass->decodes || !slice->whole) &&
                  cf_form_suits_pool(form, slice);
    cf_ordered_add(queue, run_job, pooled, cf_form_weight(form, slice));
    return 1;
}

static int finish_job(cf_ordered *queue, cf_pass *pass, cf_error *err)
{
    job *done = cf_ordered_take(queue);

    if (done->rc < 0)
        return cf_fail(err, done->rc, "%s", done->err.message);
    int rc = cf_cancel_check(err);
    return rc < 0 ? rc : pass->visit(pass, &done->passed, err);
}

int cf_pass_run(cf_pass *pass, cf_form *form, cf_error *err)
{
    /* The queue starts short, since a caller may want only the first rows. */
    size_t depth = 1, depth_max = (size_t)JOBS_PER_THREAD * cf_pool_threads();
    cf_cursor *cursor = NULL;
    cf_ordered queue;
    int more = 1;

    if (!cf_form_has_body(form))
        return 0;
    int rc = cf_check(err, cf_ordered_open(&queue, depth_max, sizeof(job)));
    if (rc == 0)
        rc = cf_cursor_open(form->view, 0, 0, &cursor, err);
    while (rc == 0 && (more || cf_ordered_count(&queue) > 0)) {
        if (more && cf_ordered_count(&queue) < depth && queue.weight < WEIGHT_MAX) {
            more = start_job(&queue, cursor, form, pass, err);
            rc = CF_MIN(more, 0);
        } else {
            rc = finish_job(&queue, pass, err);
            depth = CF_MIN(2 * depth, depth_max);
        }
    }
    cf_ordered_close(&queue, release_job);
    cf_cursor_close(cursor);
    return CF_MIN(rc, 0);
}
