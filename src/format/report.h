/* Words for reports and refusals. */
#ifndef CF_REPORT_H
#define CF_REPORT_H
#include "src/base/error.h"

/* A report has at most so many lines of one kind, since a log entry keeps it. */
#define CF_REPORT_LINES 40

/* Puts ? for each byte of a control character, and each that is not UTF-8. */
void cf_make_printable(char *text, size_t len);

/* The start of a value, safe to print on one line. */
typedef struct cf_excerpt {
    char text[64];
} cf_excerpt;

cf_excerpt cf_excerpt_of(const void *text, size_t len);

/* Lists lines that were skipped as `what`, such as "a title". `line` is the first one's number. */
void cf_report_skipped(cf_buf *report, const char *what, uint64_t line, cf_bytes text);

/* Refusals (-EINVAL) of text that passes a limit. */
int cf_refuse_columns(uint64_t line, cf_error *err);
int cf_refuse_record(uint64_t line, cf_error *err);
#endif
