/* colfs delete, update, alter, restore and index. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "src/dataset/column.h"
#include "src/dataset/dataset.h"
#include "src/dataset/rows.h"
#include "tools/cli/bucket.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/cli/view_options.h"

static int begin(cf_call *call)
{
    int rc = cf_call_open(call, cf_locate_dataset, 0);

    return rc < 0 ? rc : cf_call_begin(call);
}

static int run_delete(cf_call *call)
{
    cf_view_options rows = {0};
    int rc = cf_view_options_read(call, &rows);

    if (rc == 0 && rows.spec.stage_count == 0)
        rc = cf_call_misuse(call, "delete needs --where; rm -r in a mount drops a whole dataset");
    if (rc == 0 && (rc = begin(call)) == 0) {
        cf_progress_start("deleting", NULL);
        rc = cf_call_commit(call, cf_change_delete_rows(&call->change, &rows.spec, &call->err));
    }
    if (rc == 0 && call->change.dry_run)
        cf_call_say_counts(call);
    else if (rc == 0)
        cf_say("%s: deleted %s", call->location.dataset,
               cf_amount_of(call->change.counts.removed, "row").text);
    cf_view_options_free(&rows);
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
    {CF_WHERE_OPTIONS, CF_DRY_RUN_OPTION, CF_CHANGE_OPTIONS, CF_CACHE_OPTIONS},
};

/* A column's name ends at the first = that gives one which the dataset has. */
static int read_assignment(cf_call *call, const cf_schema *schema, const char *word,
                           cf_assignment *out)
{
    const char *first = strchr(word, '=');

    if (!first || first == word)
        return cf_call_misuse(call, "--set must be COLUMN=VALUE, not \"%s\"", word);
    for (const char *equals = first; equals && equals - word <= CF_NAME_MAX;
         equals = strchr(equals + 1, '=')) {
        char name[CF_NAME_MAX + 1] = "";
        const cf_field *field = cf_schema_find(schema, memcpy(name, word, (size_t)(equals - word)));
        if (field) {
            *out = (cf_assignment){field->name, strcmp(equals + 1, "\\N") == 0 ? NULL : equals + 1};
            return 0;
        }
    }
    const cf_field *whole = cf_schema_find_struct(schema, word);
    if (whole)
        return cf_fail(&call->err, -ENOENT,
                       "%s: %.*s is no column; a struct is set whole, as in --set '%s={...}'",
                       call->location.dataset, (int)(first - word), word, whole->name);
    return cf_fail(&call->err, -ENOENT, "%s: there is no column %.*s; `touch` in a mount adds one",
                   call->location.dataset, (int)(first - word), word);
}

static int update(cf_call *call, const cf_view_spec *rows, cf_words given)
{
    cf_assignment *sets = calloc(given.count, sizeof *sets);
    cf_snapshot *snapshot = NULL;
    int rc = sets ? cf_snapshot_open(call->store, call->location.dataset, 0, &snapshot, &call->err)
                  : cf_check(&call->err, -ENOMEM);

    for (size_t i = 0; rc == 0 && i < given.count; i++)
        rc = read_assignment(call, cf_snapshot_schema(snapshot), given.at[i], &sets[i]);
    cf_progress_start("updating", NULL);
    if (rc == 0)
        rc = cf_change_update(&call->change, rows, sets, given.count, &call->err);
    if ((rc = cf_call_commit(call, rc)) == 0)
        cf_call_say_counts(call);
    cf_snapshot_close(snapshot);
    free(sets);
    return rc;
}

static int run_update(cf_call *call)
{
    cf_words sets = cf_call_all(call, "set");
    cf_view_options rows = {0};
    int rc = cf_view_options_read(call, &rows);

    if (rc == 0 && (rows.spec.stage_count == 0 || sets.count == 0))
        rc = cf_call_misuse(call, "update needs --where and --set");
    if (rc == 0 && (rc = begin(call)) == 0)
        rc = update(call, &rows.spec, sets);
    cf_view_options_free(&rows);
    return rc;
}

const cf_command cf_update_command = {
    "update",
    "DATASET --where PRED --set COLUMN=VALUE",
    1,
    1,
    "Set cells in the rows that match every predicate",
    "A column widens if the value needs that. This is a new version, which colfs restore undoes.",
    run_update,
    {CF_WHERE_OPTIONS,
     {"set", "COLUMN=VALUE", .repeats = true, .help = "the new value; \\N is null"},
     CF_DRY_RUN_OPTION,
     CF_CHANGE_OPTIONS,
     CF_CACHE_OPTIONS},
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
    "A type that would change any value is refused. 0 and 1 become bools, 20120101 a date,\n"
    "and a timestamp a timestamptz in UTC.",
    run_alter,
    {
        {"type", "TYPE", .help = "such as int32, decimal(9,2), date or string"},
        {"delta-depth", "N", .help = "the longest chain of deltas (default 4; 0 for none)"},
        CF_CHANGE_OPTIONS,
        CF_CACHE_OPTIONS,
    },
};

static int run_restore(cf_call *call)
{
    const char *word = call->operands.count > 1 ? call->operands.at[1] : NULL;
    int64_t version = 0;
    cf_buf columns = {0};
    int rc = cf_call_check_version(call, word);

    if (rc == 0 && (rc = begin(call)) == -ENOENT && word && isalpha((unsigned char)word[0]))
        return cf_call_misuse(call, "VERSION %s names no tag, since there is no dataset %s", word,
                              call->operands.at[0]);
    if (rc == 0)
        rc = cf_call_version(call, word, &version);
    if (rc == 0)
        rc = cf_call_names(call, "columns", &columns);
    cf_progress_start("restoring", NULL);
    if (rc == 0 && columns.len)
        rc = cf_change_restore_columns(&call->change, version, (const char *const *)columns.data,
                                       columns.len / sizeof(char *), &version, &call->err);
    else if (rc == 0)
        rc = cf_change_restore(&call->change, version, &version, &call->err);
    if ((rc = cf_call_commit(call, rc)) == 0)
        cf_say("%s: restored %s%sversion %" PRId64, call->location.dataset,
               columns.len ? cf_call_text(call, "columns") : "", columns.len ? " from " : "",
               version);
    cf_buf_free(&columns);
    return rc;
}

const cf_command cf_restore_command = {
    "restore",
    "DATASET [VERSION]",
    1,
    2,
    "Bring back an earlier version, as a new one",
    "VERSION is a number, a tag or @TIME. Without it, undoes the last action whole, such as one\n"
    "rsync or rm -r.",
    run_restore,
    {{"columns", "A,B", .help = "only these, if the rows are still the same"},
     CF_CHANGE_OPTIONS,
     CF_CACHE_OPTIONS},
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
     CF_CHANGE_OPTIONS,
     CF_CACHE_OPTIONS},
};
