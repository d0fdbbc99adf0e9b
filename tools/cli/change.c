/* What every command that changes a dataset does before and after its steps. */
#include <inttypes.h>
#include <string.h>

#include "src/remote/remote.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

static bool is_given(const cf_call *call, const char *name)
{
    const cf_given *given = (const cf_given *)call->given.data;

    for (size_t i = 0; i < call->given.len / sizeof *given; i++)
        if (strcmp(given[i].option->name, name) == 0)
            return true;
    return false;
}

int cf_call_begin(cf_call *call)
{
    uint64_t version = 0;
    int rc = cf_call_number(call, "if-version", 0, INT64_MAX, &version);

    call->change = cf_change_begin(call->store, call->location.dataset, CF_TXN_DURABLE);
    call->change.message = cf_call_text(call, "message");
    call->change.dry_run = is_given(call, "dry-run");
    call->change.notes = &call->notes;
    if (is_given(call, "if-version"))
        call->change.expect = (cf_expect){.version = (int64_t)version, .same = CF_SAME_VERSION};
    return rc;
}

void cf_call_say_lines(const cf_call *call, const cf_buf *lines)
{
    for (const char *at = cf_buf_text(lines); *at;) {
        size_t len = strcspn(at, "\n");
        cf_say("%s: %.*s", call->location.dataset, (int)len, at);
        at += len + (at[len] == '\n');
    }
}

int cf_call_commit(cf_call *call, int rc)
{
    rc = cf_change_commit(&call->change, rc, &call->err);
    if (rc == 0)
        rc = cf_remote_publish(call->store, NULL, &call->err);
    cf_progress_stop();
    if (rc >= 0)
        cf_call_say_lines(call, &call->notes);
    cf_buf_clear(&call->notes);
    return rc;
}

void cf_call_say_counts(cf_call *call)
{
    const cf_counts *counts = &call->change.counts;

    cf_say("%s: %s added, %" PRIu64 " changed, %" PRIu64 " removed, %" PRIu64 " left unchanged%s",
           call->location.dataset, cf_amount_of(counts->added, "row").text, counts->changed,
           counts->removed, counts->unchanged,
           call->change.dry_run ? " (a dry run: nothing was stored)" : "");
}
