/* Many files, in any mix of formats, as one table.
 *
 * Invariants: the rows come file after file; columns match by name, and are null in files that lack
 * them; no value changes as its column widens. The reader may restart, as that of text does. */
#ifndef CF_MANY_H
#define CF_MANY_H
#include "src/format/many/listing.h"
#include "src/format/source.h"

/* As cf_source_open, but for `name`, and that the table has exactly the options' `columns`, if
 * there are any, in that order. Messages name the file. The listing must outlive the reader. */
int cf_many_open(const cf_file_listing *listing, const cf_source_options *options, cf_buf *report,
                 cf_reader **out, cf_error *err);
#endif
