#include "src/api/take.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "src/query/scan.h"

/* A page is decoded once for each batch that needs it, so batches are large. */
#define TAKE_ROWS (1U << 20)

typedef struct take {
    cf_reader reader;
    cf_view *view;
    size_t at, count, step;
    uint64_t rows[];
} take;

static int next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    take *take = (struct take *)reader;

    while (take->at < take->count) {
        size_t count = CF_MIN(take->step, take->count - take->at);
        int rc = cf_view_take(take->view, take->rows + take->at, count, batch, err);
        if (rc == -E2BIG && count > 1) {
            take->step = count / 2;
            continue;
        }
        take->at += count;
        return rc < 0 ? rc : CF_READ_BATCH;
    }
    return CF_READ_END;
}

static void close_reader(cf_reader *reader)
{
    cf_view_close(((take *)reader)->view);
    free(reader);
}

int cf_take_open(cf_view *view, const uint64_t *rows, size_t count, uint32_t batch_rows,
                 cf_reader **out, cf_error *err)
{
    uint64_t total;
    int rc = cf_view_count(view, &total, err);

    *out = NULL;
    if (rc < 0)
        return rc;
    for (size_t i = 0; i < count; i++)
        if (rows[i] >= total)
            return cf_fail(err, -ERANGE, "%s: row %" PRIu64 " is past the end of %" PRIu64 " rows",
                           cf_snapshot_name(cf_view_snapshot(view)), rows[i], total);
    take *made = malloc(sizeof *made + count * sizeof *rows);
    if (!made)
        return cf_check(err, -ENOMEM);
    *made = (take){.reader = {cf_view_schema(view), next, close_reader},
                   .view = cf_view_retain(view),
                   .count = count,
                   .step = batch_rows ? batch_rows : TAKE_ROWS};
    if (count)
        memcpy(made->rows, rows, count * sizeof *rows);
    *out = &made->reader;
    return 0;
}
