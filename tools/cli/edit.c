/* colfs delete, alter, restore and index. */
#include <inttypes.h>

#include "src/dataset/column.h"
#include "src/dataset/dataset.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

static int begin(cf_call *call)
{
    int rc = cf_call_open(call, cf_locate_dataset, 0);

    return rc < 0 ? rc : cf_call_begin(call);
}

static int run_delete(cf_call *call)
{
    cf_words where = cf_call_all(call, "where");
    uint64_t deleted = 0;

    if (where.count == 0)
        return cf_call_misuse(call, "delete needs --where; rm -r in a mount drops a whole dataset");
    int rc = begin(call);
    if (rc < 0)
        return rc;
    cf_progress_start("deleting", NULL);
    rc = cf_call_commit(
        call, cf_change_delete(&call->change, where.at, where.count, &deleted, &call->err));
    if (rc == 0)
        cf_say("%s: deleted %s", call->location.dataset, cf_amount_of(deleted, "row").text);
    return rc;
}

const cf_command cf_delete_command = {
    "delete",
    "DATASET --where PRED",
    1,
    1,
    "Delete the rows that match every predicate",
    "Their files go with them. This is a new version, which colfs restore undoes.",
    run_delete,
    {{"where", "PRED", .repeats = true, .help = "as for colfs scan"}, CF_CHANGE_OPTIONS},
};

static int run_alter(cf_call *call)
{
    const char *type_name = cf_call_text(call, "type");
    bool has_depth = cf_call_text(call, "delta-depth") != NULL;
    cf_type type = {0};
    uint64_t depth = 0;

    if (!type_name && !has_depth)
        return cf_call_misuse(call, "alter needs --type or --delta-depth");
    int rc = type_name ? cf_call_parse_type(call, type_name, &type) : 0;
    if (rc == 0)
        rc = cf_call_number(call, "delta-depth", 0, UINT8_MAX, &depth);
    if (rc == 0)
        rc = begin(call);
    if (rc < 0)
        return rc;
    cf_progress_start("altering", NULL);
    return cf_call_commit(call, cf_change_alter(&call->change, call->operands.at[1],
                                                type_name ? &type : NULL,
                                                has_depth ? (int)depth : -1, &call->err));
}

const cf_command cf_alter_command = {
    "alter",
    "DATASET COLUMN",
    2,
    2,
    "Change a column's type, or a blob column's delta depth",
    "A type that would change any value is refused.",
    run_alter,
    {
        {"type", "TYPE", .help = "such as int32, decimal(9,2), date or string"},
        {"delta-depth", "N", .help = "the longest chain of deltas (default 4; 0 for none)"},
        CF_CHANGE_OPTIONS,
    },
};

static int run_restore(cf_call *call)
{
    uint64_t version = 0;
    int64_t restored = 0;
    int rc = 0;

    if (call->operands.count > 1)
        rc = cf_call_parse_number(call, "VERSION", call->operands.at[1], 1, INT64_MAX, &version);
    if (rc == 0)
        rc = begin(call);
    if (rc < 0)
        return rc;
    cf_progress_start("restoring", NULL);
    rc = cf_call_commit(call,
                        cf_change_restore(&call->change, (int64_t)version, &restored, &call->err));
    if (rc == 0)
        cf_say("%s: restored version %" PRId64, call->location.dataset, restored);
    return rc;
}

const cf_command cf_restore_command = {
    "restore",
    "DATASET [VERSION]",
    1,
    2,
    "Bring back an earlier version, as a new one",
    "Without VERSION, undoes the last change, or an rm -r of the dataset or a column.",
    run_restore,
    {CF_CHANGE_OPTIONS},
};

static int run_index(cf_call *call)
{
    uint64_t rows_per_zone = CF_PAGE_ROWS;

    int rc = cf_call_number(call, "rows-per-zone", 1, INT64_MAX, &rows_per_zone);
    if (rc == 0)
        rc = begin(call);
    if (rc < 0)
        return rc;
    cf_progress_start("indexing", NULL);
    return cf_call_commit(call, cf_change_index(&call->change, rows_per_zone, &call->err));
}

const cf_command cf_index_command = {
    "index",
    "DATASET",
    1,
    1,
    "Rebuild the zonemaps that let filters skip rows",
    "Every write keeps them right; this leaves one segment for each column.",
    run_index,
    {{"rows-per-zone", "N", .help = "smaller zones skip more finely (default 8192)"},
     CF_CHANGE_OPTIONS},
};
