/* Imports a table file, on a thread of its own while the bytes still arrive. */
#ifndef CF_FS_PARSER_H
#define CF_FS_PARSER_H
#include "fs/tree/resolve.h"
#include "src/dataset/import/import.h"

typedef struct cf_parser cf_parser;

/* `name` tells the format; if NULL, the bytes are a column file. A target with a key is merged
 * with, whatever the mode. The spool outlives the parser. */
int cf_parser_new(cf_request *request, const cf_resolved *target, const char *name,
                  cf_write_mode mode, cf_spool *bytes, cf_parser **out);
void cf_parser_free(cf_parser *parser); /* Accepts NULL. */
/* Starts the thread if it has not started, and fails if that has met a fault. */
int cf_parser_poll(cf_request *request, cf_parser *parser);
/* Finishes the spool, and reads the rest of it. */
int cf_parser_finish(cf_request *request, cf_parser *parser);
/* Follows a finish that succeeded. Commits the change. */
int cf_parser_commit(cf_request *request, cf_parser *parser, cf_change *change);

/* What a table that replaces all rows expects: it may have been made from those of `version`. */
cf_expect cf_parser_expect_replace(int64_t dataset, int64_t version);
cf_source_options cf_parser_options(const cf_fs *fs, const char *name, cf_write_mode mode);
#endif
