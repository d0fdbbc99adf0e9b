/* yajl, made safe to run out of memory in.
 *
 * It uses whatever its allocator returns unchecked. So a failed allocation jumps out of it, and
 * its blocks are freed from a list kept here. */
#ifndef CF_FORMAT_JSON_PARSER_H
#define CF_FORMAT_JSON_PARSER_H
#include <setjmp.h>
#include <yajl/yajl_parse.h>

#include "src/base/error.h"

#define CF_JSON_BLOCKS 16

/* Start from a zeroed one with `callbacks` and `context` set. */
typedef struct cf_json_parser {
    const yajl_callbacks *callbacks;
    void *context;
    yajl_handle handle;
    void *blocks[CF_JSON_BLOCKS];
    jmp_buf escape;
    size_t taken; /* of the last text, when it was refused */
} cf_json_parser;

/* Parses more of a series of values. Returns 0, -ECANCELED if a callback stopped it, -ENOMEM, or
 * -EINVAL with the cause but not the place. After a failure, only a reset is of use. */
int cf_json_parse(cf_json_parser *parser, const uint8_t *text, size_t len, cf_error *err);
/* Frees all that it holds, which readies it for a new text. */
void cf_json_parser_reset(cf_json_parser *parser);
#endif
