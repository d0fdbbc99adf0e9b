/* Cuts delimited text into grids of whole rows.
 *
 * Invariants: with a width set, every row has it, unless it was padded; after a refusal the grid
 * holds the rows before the fault. */
#ifndef CF_FORMAT_TOKENIZER_H
#define CF_FORMAT_TOKENIZER_H
#include "src/format/text/charset.h"
#include "src/format/text/grid.h"

#define CF_TOKENIZER_EXAMPLES 10

/* Start from a zeroed one with `text` and `syntax` set, and seek. */
typedef struct cf_tokenizer {
    cf_charset *text;
    cf_syntax syntax;
    size_t width; /* 0 keeps every row as it is, blank ones too */
    cf_ragged ragged;
    const char *width_from; /* for messages, such as "the header" */

    uint64_t blanks, misfits; /* rows skipped as blank; rows padded or skipped for their width */
    uint64_t hollow;          /* rows of delimiters alone, which are kept */
    uint64_t misfit_lines[CF_TOKENIZER_EXAMPLES];
    bool trimmed;    /* a padded row had too many cells, all empty */
    bool over_limit; /* the refusal was for a limit */

    uint64_t line; /* where `rest` starts */
    cf_buf rest;   /* text read beyond the last grid */
    cf_buf breaks;
    size_t appetite; /* bytes to read at a time */
    bool ended;
} cf_tokenizer;

/* Starts again, after so many lines, in which quotes mean nothing. */
int cf_tokenizer_seek(cf_tokenizer *tokenizer, uint64_t lines, cf_error *err);
int cf_tokenizer_next(cf_tokenizer *tokenizer, cf_grid *grid, uint32_t max_rows, cf_error *err);
void cf_tokenizer_free(cf_tokenizer *tokenizer); /* All but `text`. */

/* How many of a row's cells hold more than spaces, counting no further than `enough`. */
size_t cf_tokenizer_filled(const cf_grid *grid, uint32_t row, size_t enough);
#endif
