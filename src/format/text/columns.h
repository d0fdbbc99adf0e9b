/* The columns of a text file being read: their names, rules, evidence and plans, and the words
 * that explain those to the user. */
#ifndef CF_FORMAT_COLUMNS_H
#define CF_FORMAT_COLUMNS_H
#include "src/format/text/census.h"

/* Start from a zeroed one with `options` and `syntax` set. */
typedef struct cf_columns {
    const cf_source_options *options;
    cf_syntax syntax;
    bool alone; /* a column file, for which no option can be given */
    cf_schema schema;
    cf_column *each;
    uint32_t marks;      /* as in cf_locale */
    cf_census *censuses; /* one for each column */
} cf_columns;

/* Takes in the names met so far, and gives each column its rule. */
int cf_columns_name(cf_columns *columns, const cf_names *names, cf_error *err);
/* Refuses a --type that names no column. */
int cf_columns_check_types(const cf_columns *columns, const cf_names *names, cf_error *err);
/* Adds a grid's evidence. Returns whether cells already read may now be read otherwise, or -ENOMEM.
 */
int cf_columns_learn(cf_columns *columns, const cf_conversion *from);
/* Counts a grid that is given out, for the report. Returns 0 or -ENOMEM. */
int cf_columns_count(cf_columns *columns, cf_conversion *from);
/* Forgets those counts, when the rows start again. */
void cf_columns_recount(cf_columns *columns);
/* Forgets every rule and all evidence. */
void cf_columns_start_afresh(cf_columns *columns);
void cf_columns_free(cf_columns *columns);

/* Refuses the misfit that a conversion met. */
int cf_columns_refuse(const cf_columns *columns, cf_conversion *conversion, cf_error *err);
void cf_columns_report(const cf_columns *columns, cf_buf *report);

/* Whether text can be written to a column of the target. */
static inline bool cf_takes_text(const cf_field *field)
{
    return field->type.kind != CF_BLOB;
}
#endif
