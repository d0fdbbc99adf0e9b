/* Cuts JSON text into pieces for a streaming parser, each of which ends at most one record.
 *
 * The parser is fed whole tokens, since it would scan a split one again and again. This also
 * guards what it does not: the limits, and escapes that name half a character. */
#ifndef CF_FORMAT_JSON_SPLITTER_H
#define CF_FORMAT_JSON_SPLITTER_H
#include "src/format/text/charset.h"

#define CF_JSON_DEPTH_MAX 256

/* Start from a zeroed one with `text` set. */
typedef struct cf_json_splitter {
    cf_charset *text;
    cf_buf held;
    size_t start, at;    /* of the next piece, and how far it was scanned */
    uint64_t lines;      /* that ended before `at` */
    size_t record_bytes; /* in earlier pieces of this record */
    unsigned depth;
    unsigned base; /* 1 in an array of records, else 0 */
    bool in_string, ended;
} cf_json_splitter;

typedef struct cf_json_piece {
    const uint8_t *text;
    size_t len;    /* 0 at the end */
    uint64_t line; /* where it starts */
} cf_json_piece;

/* A bare NaN or Infinity, as Python writes them, comes as a piece of its own, in quotes. */
int cf_json_splitter_next(cf_json_splitter *splitter, cf_json_piece *out, cf_error *err);
/* Starts again, after so many lines. */
int cf_json_splitter_seek(cf_json_splitter *splitter, uint64_t lines, cf_error *err);
#endif
