/* simdjson, for C. Numbers keep their spelling, and a bare NaN or Infinity, as Python writes them,
 * is taken as if it had quotes. Text must be followed by CF_SLACK readable bytes. */
#ifndef CF_FORMAT_JSON_PARSER_H
#define CF_FORMAT_JSON_PARSER_H
#include "src/base/error.h"

#define CF_JSON_DEPTH_MAX 256

/* Start from a zeroed one. One thread at a time may use it. */
typedef struct cf_json_parser {
    void *simdjson;
    size_t taken; /* of the last text: up to the next value, or to the fault */
} cf_json_parser;

typedef struct cf_json_member {
    const char *key; /* unescaped; it lasts as long as the text, or until the next call */
    uint32_t key_len;
    uint32_t end; /* of its value in `cells` */
} cf_json_member;

/* Parses the object that the text starts with. Each value is appended to `cells` with a comma
 * after it: null as nothing, a string unescaped between quotes, an array or object as compact JSON.
 * `members` is replaced. Returns 0, -ENOMEM, or -EINVAL with words that follow "line N". */
int cf_json_parse_object(cf_json_parser *parser, cf_bytes text, cf_buf *cells, cf_buf *members,
                         cf_error *err);
/* Appends the compact form of text that is one array or object. Returns 0, -ENOMEM or -EINVAL. */
int cf_json_compact(cf_json_parser *parser, cf_bytes text, cf_buf *out);
void cf_json_parser_free(cf_json_parser *parser);
#endif
