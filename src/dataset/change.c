#include "src/dataset/change.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cf_edit_finish(cf_txn *txn, int rc, cf_op op, cf_error *err, const char *format, ...)
{
    char *detail;
    va_list args;

    va_start(args, format);
    if (rc >= 0 && vasprintf(&detail, format, args) < 0)
        rc = cf_check(err, -ENOMEM);
    va_end(args);
    if (rc >= 0) {
        rc = cf_txn_commit(txn, op, detail, err);
        free(detail);
    }
    cf_txn_end(txn);
    return rc;
}

int cf_edit_add_report(cf_buf *detail, const char *report)
{
    while (report && *report) {
        size_t len = strcspn(report, "\n");
        if (len)
            cf_buf_printf(detail, "; %.*s", (int)len, report);
        report += len + (report[len] == '\n');
    }
    return detail->failed ? -ENOMEM : 0;
}
