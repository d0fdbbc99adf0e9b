/* Each line is a stage: a digit for its kind, then its text, in which a tab stands for a newline. A
 * view must be refused with a cause, or give as many rows as it counts, in a scan and in a take. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/query/scan.h"
#include "tests/support/table.h"
#include "tests/support/typed.h"

#define ROWS 300
#define FRAGMENT_ROWS 100
#define STAGES_MAX 8

static void *store;

static void remove_store(void)
{
    test_store_teardown(&store);
}

static void make_table(void)
{
    static const char *const columns[][2] = {{"n", "int8"},
                                             {"s", "string"},
                                             {"v", "int8[3]"},
                                             {"l", "list<float32>"},
                                             {"b", "struct<x:int32,in:struct<y:string>>"}};
    cf_schema schema = {0};
    cf_batch rows = {0};
    uint64_t seed = 1;

    if (test_store_setup(&store) != 0 || atexit(remove_store) != 0)
        abort();
    for (size_t i = 0; i < CF_COUNT(columns); i++) {
        cf_field field = {.type = test_type(columns[i][1])};
        snprintf(field.name, sizeof field.name, "%s", columns[i][0]);
        cf_schema_add(&schema, &field);
    }
    cf_batch_reset(&rows, &schema);
    for (size_t i = 0; i < schema.count; i++)
        test_typed_values(schema.fields[i].type, ROWS, 8, &seed, &rows.columns[i]);
    rows.rows = ROWS;
    test_table_write(store, "t", CF_WRITE_CREATE, &schema, &rows, FRAGMENT_ROWS);
    cf_batch_free(&rows);
    cf_schema_free(&schema);
}

/* A pattern that takes too much work may fail at any time. */
static int check(cf_view *view, cf_error *err)
{
    uint64_t counted = 0, scanned = 0;
    cf_reader *reader = NULL;
    cf_batch batch = {0};
    cf_buf text = {0};

    int rc = cf_view_count(view, &counted, err);
    if (rc == 0)
        rc = cf_scan_open(view, NULL, &reader, err);
    while (rc >= 0 && (rc = reader->next(reader, &batch, err)) == CF_READ_BATCH)
        scanned += batch.rows;
    if (rc == 0 && scanned != counted)
        abort();
    if (rc == 0 && counted)
        rc = cf_view_take(view, (uint64_t[]){counted - 1, 0}, 2, &batch, err);
    if (rc == 0)
        rc = cf_view_notes(view, &text, err);
    if (rc == 0)
        rc = cf_view_summary_text(view, &text, err);
    cf_reader_close(reader);
    cf_batch_free(&batch);
    cf_buf_free(&text);
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *rest = text;
    cf_view_stage stages[STAGES_MAX];
    cf_view_spec spec = {.stages = stages};
    cf_error err = {0};
    cf_view *view;

    if (!store)
        make_table();
    for (char *line; spec.stage_count < STAGES_MAX && (line = strsep(&rest, "\n")) && *line;) {
        for (char *tab; (tab = strchr(line, '\t'));)
            *tab = '\n';
        stages[spec.stage_count++] =
            (cf_view_stage){(uint8_t)line[0] % (CF_VIEW_NEAREST + 1), line + 1};
    }
    int rc = cf_view_open(store, "t", 0, &spec, &view, &err);
    if (rc == 0)
        rc = check(view, &err);
    if (rc < 0 && ((rc != -ENOENT && rc != -EINVAL) || !err.message[0]))
        abort();
    cf_view_close(view);
    free(text);
    return 0;
}
