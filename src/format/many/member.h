/* One of many files, which may be read several times. Only the one being read is open, but for
 * pipes, whose bytes are kept. */
#ifndef CF_MANY_MEMBER_H
#define CF_MANY_MEMBER_H
#include "src/format/many/listing.h"
#include "src/format/source.h"

/* Zero it, and set `file`, and `fd` to -1. */
typedef struct cf_member {
    const cf_listed_file *file;
    bool typed;
    cf_reader *reader; /* while it is open */

    int fd;
    cf_spool *input;
    bool pipe;
} cf_member;

/* Opens it anew, as cf_source_open does. A file that was only found in a directory must show by its
 * name or its first bytes that it is a table, unless the options give a format. */
int cf_member_open(cf_member *member, const cf_source_options *options, cf_buf *report,
                   cf_error *err);
void cf_member_close(cf_member *member);
void cf_member_free(cf_member *member);
#endif
