/* The names of a delimited file's columns: its header's, its target's, or made up. */
#ifndef CF_FORMAT_HEADER_H
#define CF_FORMAT_HEADER_H
#include "src/format/csv/sniff.h"

/* How many of a target's columns text can fill; 0 for NULL. */
size_t cf_header_target_width(const cf_schema *target);
/* Reads the sample's header into `names`. Returns 1, or 0 with no names if the first row proves to
 * be data, or -errno. Names that were matched to the target's in another case go to `report`. */
int cf_header_read(const cf_sample *sample, const cf_source_options *options, cf_names *names,
                   cf_buf *report, cf_error *err);
/* Names for rows of this width with no header: the target's, if it has any. Returns 0 or -ENOMEM.
 */
int cf_header_make_up(const cf_schema *target, size_t width, cf_names *names);
#endif
