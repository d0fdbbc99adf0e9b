/* The calling thread cuts chunks and the pool parses them, each with its own copy of the names. A
 * chunk that met a new key while another did is parsed again, so that columns keep their order. */
#include "src/format/json/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/ordered.h"
#include "src/format/json/json_rows.h"
#include "src/format/json/json_wrapper.h"
#include "src/format/text/columns.h"

#define JOBS_MAX 16
/* No further chunk is cut while those under way hold this much. */
#define FLIGHT_BYTES (16U << 20)

typedef struct job {
    cf_task task;
    cf_json_rows rows;
    size_t shared;    /* of its names, those that are the file's */
    cf_error failure; /* of parsing */
} job;

typedef struct json {
    cf_records records;
    cf_source_options options;
    cf_json_splitter splitter;
    uint64_t offset; /* of the array that an object wraps, or 0 */
    cf_buf guesses;

    cf_ordered jobs;
    job *current;     /* taken, with records left */
    bool drained;     /* the last chunk was cut, or cutting failed */
    cf_error failure; /* of cutting, held back until the records before it are parsed */
    uint64_t count;   /* of rows so far */
    bool nested;      /* the first has an array or an object */
} json;

static void run_job(cf_task *task)
{
    job *work = (job *)task;

    work->failure.code = cf_json_rows_parse(&work->rows, &work->failure);
}

static void free_job(void *work)
{
    cf_json_rows_free(&((job *)work)->rows);
}

static int copy_new_names(cf_names *to, const cf_names *from)
{
    int rc = 0;

    while (rc == 0 && to->count < from->count) {
        cf_bytes name = cf_names_at(from, to->count);
        rc = cf_names_add(to, name.at, name.left);
    }
    return rc;
}

static int share_names(const json *j, job *work)
{
    if (work->rows.names.count > work->shared)
        cf_names_free(&work->rows.names);
    int rc = copy_new_names(&work->rows.names, &j->records.names);
    work->shared = work->rows.names.count;
    return rc;
}

static void cut_chunk(json *j, job *work)
{
    size_t most = CF_MIN(CF_PAGE_ROWS, CF_GRID_CELLS / (j->records.names.count + 1));
    cf_json_chunk *chunk = &work->rows.chunk;

    j->failure.code = cf_json_splitter_next(&j->splitter, most, chunk, &j->failure);
    j->drained = j->failure.code || chunk->last;
    work->rows.piece = work->rows.offset = 0;
    work->failure.code = cf_check(&work->failure, share_names(j, work));
    cf_ordered_add(&j->jobs, work->failure.code ? NULL : run_job, j->count > 0, chunk->text.len);
}

/* Makes `current` a job whose grid is the next. */
static int parse_next(json *j, cf_error *err)
{
    job *work = j->current;
    bool stale = work != NULL;

    /* The first chunk goes alone, to learn the names. */
    while (!j->current && !j->drained && cf_ordered_vacant(&j->jobs) &&
           j->jobs.weight < FLIGHT_BYTES && (j->count || !cf_ordered_count(&j->jobs)))
        cut_chunk(j, cf_ordered_vacant(&j->jobs));
    if (!work) {
        work = j->current = cf_ordered_take(&j->jobs);
        stale = work->rows.names.count > work->shared && work->shared < j->records.names.count;
        if (stale)
            work->rows.piece = work->rows.offset = 0;
    }
    if (stale && (work->failure.code = cf_check(&work->failure, share_names(j, work))) == 0)
        run_job(&work->task);
    if (work->failure.code)
        return cf_fail(err, work->failure.code, "%s", work->failure.message);
    int rc = cf_check(err, copy_new_names(&j->records.names, &work->rows.names));
    if (rc == 0)
        work->shared = work->rows.names.count;
    return rc;
}

/* An empty file adds no rows to a dataset, but cannot make one. */
static int borrow_names(json *j, cf_error *err)
{
    const cf_schema *target = j->options.target;
    int rc = 0;

    for (size_t i = 0; rc == 0 && !j->count && target && i < target->count; i++)
        if (cf_takes_text(&target->fields[i]))
            rc = cf_names_add(&j->records.names, target->fields[i].name,
                              strlen(target->fields[i].name));
    if (rc == 0 && j->records.names.count == 0)
        return cf_fail(err, -EINVAL, "the JSON is empty; a table needs an object with a key");
    return cf_check(err, rc);
}

/* A lone object with plain values is a row; with nested ones it is more likely a document. */
static bool is_document(const json *j)
{
    return j->options.format == CF_SOURCE_JSON && j->count == 1 && j->nested && !j->splitter.place;
}

static int end_text(json *j, cf_error *err)
{
    cf_source_name name;

    if (j->failure.code)
        return cf_fail(err, j->failure.code, "%s", j->failure.message);
    if (is_document(j) && j->options.name && cf_source_classify(j->options.name, &name))
        return cf_fail(err, -EINVAL,
                       "the JSON is one object, with no array of objects in it; make that array "
                       "(as with jq), or give --format jsonl to import it as one row");
    return j->records.names.count ? 0 : borrow_names(j, err);
}

static int json_next(cf_records *records, cf_grid *grid, cf_error *err)
{
    json *j = (json *)records;
    int rc = parse_next(j, err);

    if (rc < 0)
        return rc;
    cf_grid_swap(grid, &j->current->rows.grid);
    grid->syntax = records->syntax;
    for (size_t i = 0; !j->count && cf_grid_count(grid) && i < records->names.count; i++) {
        cf_cell cell = cf_grid_raw(grid, 0, i);
        j->nested |= cell.len && (cell.text[0] == '[' || cell.text[0] == '{');
    }
    j->count += cf_grid_count(grid);
    if (cf_json_rows_done(&j->current->rows))
        j->current = NULL;
    grid->last = !j->current && j->drained && !cf_ordered_count(&j->jobs);
    return grid->last ? end_text(j, err) : 0;
}

static int json_rewind(cf_records *records, cf_error *err)
{
    json *j = (json *)records;

    while (cf_ordered_count(&j->jobs))
        cf_ordered_take(&j->jobs);
    j->current = NULL;
    j->drained = false;
    j->count = 0;
    return cf_json_splitter_seek(&j->splitter, j->options.skip, j->offset, err);
}

static void json_report(const cf_records *records, cf_buf *report)
{
    const json *j = (const json *)records;

    cf_charset_report(j->splitter.text, report);
    if (j->guesses.len)
        cf_buf_printf(report, "%s", (const char *)j->guesses.data);
    if (is_document(j) && !j->options.target)
        cf_buf_printf(report, "read the JSON, which is one object, as one row\n");
}

static void json_close(cf_records *records)
{
    json *j = (json *)records;

    cf_ordered_close(&j->jobs, free_job);
    cf_charset_close(j->splitter.text);
    cf_buf_free(&j->splitter.rest);
    cf_buf_free(&j->guesses);
    cf_names_free(&records->names);
    free(j);
}

int cf_json_open(cf_charset *text, const cf_source_options *options, cf_records **out,
                 cf_error *err)
{
    json *j = calloc(1, sizeof *j);

    if (!j) {
        cf_charset_close(text);
        return cf_check(err, -ENOMEM);
    }
    j->records = (cf_records){{CF_VERBATIM, ',', '"'}, .open_ended = true,    .next = json_next,
                              .rewind = json_rewind,   .report = json_report, .close = json_close};
    j->options = *options;
    j->splitter.text = text;
    int rc = cf_check(
        err, cf_ordered_open(&j->jobs, CF_MIN(cf_pool_threads() + 1, JOBS_MAX), sizeof(job)));
    if (rc == 0 && (options->format == CF_SOURCE_JSON || options->records) &&
        (rc = json_rewind(&j->records, err)) == 0)
        rc = cf_json_find_wrapped(&j->splitter, options, &j->offset, &j->guesses, err);
    if (rc == 0)
        rc = json_rewind(&j->records, err);
    *out = rc == 0 ? &j->records : NULL;
    if (rc < 0)
        json_close(&j->records);
    return rc;
}
