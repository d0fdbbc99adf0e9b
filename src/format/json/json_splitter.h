/* Cuts JSON text into chunks of whole records, for the pool to parse.
 *
 * It follows only brackets and strings, and guards the limits; the parser checks the rest. */
#ifndef CF_FORMAT_JSON_SPLITTER_H
#define CF_FORMAT_JSON_SPLITTER_H
#include "src/format/text/charset.h"

/* An object, or a line of several. */
typedef struct cf_json_piece {
    uint32_t start, len;
    uint64_t line;
} cf_json_piece;

/* A zeroed one is empty. */
typedef struct cf_json_chunk {
    cf_buf text;
    cf_buf pieces;
    bool last;
} cf_json_chunk;

/* Start from a zeroed one with `text` set, and seek. */
typedef struct cf_json_splitter {
    cf_charset *text;
    cf_buf rest;   /* read beyond the last chunk */
    uint64_t line; /* that is being cut */
    uint8_t place; /* among the records */
    bool wrapped;  /* the text ends with the first array */
    bool ended;
} cf_json_splitter;

/* After a failure, the chunk holds the records before it. */
int cf_json_splitter_next(cf_json_splitter *splitter, size_t max_pieces, cf_json_chunk *out,
                          cf_error *err);
/* Starts again, after so many lines and then so many bytes. */
int cf_json_splitter_seek(cf_json_splitter *splitter, uint64_t lines, uint64_t bytes,
                          cf_error *err);
/* Appends more text to `to`, in which `from` is on `line`. Returns 1, 0 at the end, or -errno. */
int cf_json_splitter_read(cf_json_splitter *splitter, cf_buf *to, uint64_t line, size_t from,
                          cf_error *err);

uint64_t cf_json_count_lines(const uint8_t *text, size_t len);
/* Refuses a row that is not an object. */
int cf_json_refuse_row(uint64_t line, uint8_t first_byte, cf_error *err);

static inline bool cf_json_is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}
#endif
