/* colfs info. */
#include <string.h>

#include "codec/page/page.h"
#include "src/query/view.h"
#include "src/remote/remote.h"
#include "src/table/layout/layout.h"
#include "src/upkeep/upkeep.h"
#include "tools/cli/bucket.h"
#include "tools/cli/command.h"
#include "tools/cli/report.h"
#include "tools/cli/terminal.h"

static void report_column(cf_report *report, const cf_field *field, const cf_column_stats *stats)
{
    const char *encodings[32];
    char type[CF_TYPE_NAME_MAX];
    size_t count = 0;

    for (size_t encoding = 0; encoding < CF_COUNT(encodings); encoding++)
        if (stats->encodings >> encoding & 1)
            encodings[count++] = cf_page_encoding_name((uint8_t)encoding);
    cf_report_record(report);
    cf_report_text(report, "name", field->name);
    cf_report_text(report, "type", cf_type_name(field->type, type));
    cf_report_number(report, "nulls", stats->nulls);
    cf_report_bytes(report, "bytes", stats->stored);
    cf_report_number(report, report->json ? "zonemap_segments" : "segments", stats->segments);
    cf_report_words(report, "encodings", encodings, count);
    if (report->json && field->type.kind == CF_BLOB)
        cf_report_number(report, "delta_depth", field->delta_depth);
}

static int report_dataset(cf_call *call, cf_report *report)
{
    cf_column_stats stats = {0};
    cf_view *view = NULL;

    int rc = cf_view_open(call->store, call->location.dataset, 0, NULL, &view, &call->err);
    if (rc < 0)
        return rc;
    const cf_snapshot *snapshot = cf_view_snapshot(view);
    const cf_version *version = cf_snapshot_version(snapshot);
    const cf_schema *schema = cf_snapshot_schema(snapshot);
    cf_report_text(report, "name", call->location.dataset);
    cf_report_number(report, "rows", version->rows);
    cf_report_number(report, "deleted_rows", version->end - version->rows);
    cf_report_number(report, "version", (uint64_t)version->number);
    cf_report_number(report, "fragments", cf_fragment_count(snapshot));
    cf_report_list(report, "columns");
    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        rc = cf_view_totals(view, &schema->fields[i], &stats, &call->err);
        if (rc == 0)
            report_column(report, &schema->fields[i], &stats);
    }
    cf_column_stats_free(&stats);
    cf_view_close(view);
    return rc;
}

static int report_head(void *report, const char *name, const cf_version *head, cf_error *err)
{
    (void)err;
    cf_report_record(report);
    cf_report_text(report, "name", name);
    cf_report_number(report, "rows", head->rows);
    cf_report_number(report, "version", (uint64_t)head->number);
    cf_report_number(report, "fragments", head->fragments + (head->end > head->sealed));
    cf_report_flag(report, "dropped", head->op == CF_OP_DROP);
    return 0;
}

/* An origin is a folder of data files, in the store that is named. */
static int report_origin(void *report, const cf_datafile_record *record, cf_error *err)
{
    cf_datafile_record copy = *record;
    char *data = NULL;

    (void)err;
    if (!copy.origin[0])
        return 0;
    for (char *at = copy.origin; (at = strstr(at, "/data")); at++)
        data = at;
    if (data)
        *data = '\0';
    cf_report_text(report, "lazy_copy_of", copy.origin);
    cf_report_text(report, "note", "a lazy copy is no backup");
    return 1;
}

static int add_size(void *total, const cf_datafile_record *record, cf_error *err)
{
    (void)err;
    *(uint64_t *)total += record->size;
    return 0;
}

static int report_store(cf_call *call, cf_report *report)
{
    cf_manifest *manifest = cf_store_manifest(call->store);
    const char *name = cf_remote_name(call->store);
    bool local = !cf_is_address(name);
    cf_room room = {0};

    int rc = local ? cf_room_measure(call->store, &room, &call->err)
                   : cf_datafiles_scan(manifest, add_size, &room.total, &call->err);
    if (rc < 0)
        return rc;
    cf_report_text(report, "store", name);
    cf_report_number(report, "format", (uint64_t)cf_manifest_format(manifest));
    cf_report_bytes(report, "bytes", room.total);
    if (local) {
        cf_report_bytes(report, "history_bytes", room.history);
        rc = cf_datafiles_scan(manifest, report_origin, report, &call->err);
    }
    if (rc < 0)
        return rc;
    cf_report_list(report, "datasets");
    return cf_catalog_datasets(manifest, report_head, report, &call->err);
}

static int run_info(cf_call *call)
{
    cf_report report = {.out = &call->out, .json = cf_call_text(call, "json") != NULL};

    int rc = cf_call_open(call, cf_locate, CF_STORE_READ_ONLY);
    if (rc == 0)
        rc =
            call->location.dataset[0] ? report_dataset(call, &report) : report_store(call, &report);
    cf_report_end(&report);
    if (rc < 0)
        cf_buf_clear(&call->out);
    return rc;
}

const cf_command cf_info_command = {
    "info",
    "STORE|DATASET",
    1,
    1,
    "Describe a store or a dataset",
    "For a store: its size, how much of that a vacuum could free, and its datasets.\n"
    "For a dataset: its rows and version, and each column's type, size and encodings.",
    run_info,
    {{"json", .help = "as a JSON object"}, CF_CACHE_OPTIONS},
};
