/* Rows in aligned columns, for a person. Nothing in a cell can act on the terminal.
 *
 * On a terminal, or within $COLUMNS, text is cut with an ellipsis to fit. A number never is. */
#ifndef CF_CLI_TABLE_H
#define CF_CLI_TABLE_H
#include "src/query/view.h"

/* Writes up to `limit` rows of a view to standard output. Columns that do not fit are left out,
 * and so are the rows below a terminal's last line unless there is a limit; a last line says so. */
int cf_table_print_view(cf_view *view, uint64_t limit, cf_error *err);
/* The same for all the rows of a reader, which stays open. */
int cf_table_print_rows(cf_reader *rows, cf_error *err);
/* Appends a batch whole: columns that do not fit follow in further tables, each with the first.
 * A null is left blank. */
int cf_table_format_wrapped(const cf_schema *schema, const cf_batch *rows, cf_buf *out,
                            cf_error *err);
#endif
