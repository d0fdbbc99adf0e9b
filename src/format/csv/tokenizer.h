/* Cuts delimited text into grids of whole rows.
 *
 * Invariants: with a width set, every row has it, unless it was padded; after a refusal the grid
 * holds the rows before the fault. */
#ifndef CF_FORMAT_TOKENIZER_H
#define CF_FORMAT_TOKENIZER_H
#include "src/format/csv/dialect.h"
#include "src/format/csv/profile.h"
#include "src/format/text/charset.h"

#define CF_TOKENIZER_EXAMPLES 10

/* What lies among and after a table's rows, and is none of them. Zeroed, that is nothing. */
typedef struct cf_asides {
    char comment;              /* starts a comment, on a line of the wrong width */
    bool any_width;            /* or of any */
    bool spare;                /* a row may end in one delimiter too many */
    bool wary;                 /* a quote that swallows whole rows is refused */
    cf_buf header;             /* a row of this text repeats it */
    const cf_profile *profile; /* by which a footer is found */
    uint64_t footer;           /* or else its lines */
} cf_asides;

/* Start from a zeroed one with `text` and `dialect` set, and seek. */
typedef struct cf_tokenizer {
    cf_charset *text;
    cf_dialect dialect;
    size_t width; /* 0 keeps every row as it is, blank ones too */
    cf_ragged ragged;
    cf_asides asides;
    const char *width_from; /* for messages, such as "the header" */

    uint64_t comments, headers; /* skipped among the rows */
    cf_buf footer_report;
    uint64_t blanks, misfits; /* rows skipped as blank; rows padded or skipped for their width */
    uint64_t hollow;          /* rows of delimiters alone, which are kept */
    uint64_t misfit_lines[CF_TOKENIZER_EXAMPLES];
    bool trimmed;    /* a padded row had too many cells, all empty */
    bool over_limit; /* the refusal was for a limit */
    size_t fault;    /* where in the grid's text the refused row starts */

    uint64_t line; /* where `rest` starts */
    cf_buf rest;   /* text read beyond the last grid */
    cf_buf breaks;
    cf_buf raw; /* text that is yet to be rewritten */
    cf_rewriter rewriter;
    size_t footer; /* its bytes, once `sought` */
    bool sought;
    bool scanning;   /* has begun, so lines may have been taken for rows */
    size_t appetite; /* bytes to read at a time */
    bool ended;
} cf_tokenizer;

/* Starts again, after so many lines, in which quotes mean nothing. */
int cf_tokenizer_seek(cf_tokenizer *tokenizer, uint64_t lines, cf_error *err);
int cf_tokenizer_next(cf_tokenizer *tokenizer, cf_grid *grid, uint32_t max_rows, cf_error *err);
void cf_tokenizer_free(cf_tokenizer *tokenizer); /* All but `text`. */
#endif
