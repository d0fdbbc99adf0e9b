/* A report, laid out for a person or as JSON: some named values, then a list of records.
 *
 * A failed allocation shows in the output buffer's `failed`. */
#ifndef CF_CLI_REPORT_H
#define CF_CLI_REPORT_H
#include "codec/core/buf.h"

#define CF_REPORT_FIELDS 8

/* Set `out` and `json`, and zero the rest. */
typedef struct cf_report {
    cf_buf *out;
    bool json;
    bool in_list;
    size_t fields, records;
    /* A person gets the list as a table, whose cells wait here until their widths are known. */
    const char *headings[CF_REPORT_FIELDS];
    size_t widths[CF_REPORT_FIELDS];
    bool numeric[CF_REPORT_FIELDS];
    cf_buf cells;
} cf_report;

void cf_report_text(cf_report *report, const char *name, const char *text);
void cf_report_number(cf_report *report, const char *name, uint64_t number);
void cf_report_bytes(cf_report *report, const char *name, uint64_t bytes);
void cf_report_flag(cf_report *report, const char *name, bool flag);
void cf_report_words(cf_report *report, const char *name, const char *const *words, size_t count);
/* Every record has the same fields. */
void cf_report_list(cf_report *report, const char *name);
void cf_report_record(cf_report *report);
/* Ends the list and the report, and frees. */
void cf_report_end(cf_report *report);
#endif
