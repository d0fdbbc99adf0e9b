/* Finds the table among a file's first rows.
 *
 * The table is the longest run of rows of one width. Its first row that agrees with the later ones
 * in types starts the data, and what is above that is the header. Lines above the run are skipped
 * only on some sign, since they might be a header that is too narrow, or rows before a damaged one;
 * without a sign the table starts at the top, and the tokenizer refuses what does not fit. */
#ifndef CF_FORMAT_LAYOUT_H
#define CF_FORMAT_LAYOUT_H
#include "src/format/csv/profile.h"
#include "src/format/source.h"

/* A zeroed one is empty. Rows are the grid's. */
typedef struct cf_layout {
    uint32_t first; /* the header, or first row of data; the grid's count if there is none */
    uint32_t end;   /* of the run */
    bool preamble;  /* something above `first` is not blank */
    bool titled;    /* nor a comment */
    bool headless;  /* `first` is data */
    bool like_rows; /* it has values like those below, header or not */
    bool numbered;  /* it is a header, of years or numbers */
    bool units;     /* the row below it gives units */
    bool row_names; /* it lacks a name for the first column */
    bool hashed;    /* its first cell is a # alone, which is no name */
    uint32_t spare; /* columns at the end with no name and no value */
    cf_profile profile;
    cf_error doubt; /* set if another reading is as plausible */
} cf_layout;

/* These return 0 or -ENOMEM. */
int cf_layout_find(const cf_grid *grid, const cf_source_options *options, cf_layout *out);
/* For rows that are known to have no header. */
int cf_layout_find_rows(const cf_grid *grid, const cf_source_options *options, cf_layout *out);

/* Decides what the table's first rows are, once `first`, `end` and the profile are set. */
void cf_layout_read_header(const cf_grid *grid, const cf_source_options *options,
                           cf_layout *layout);

bool cf_layout_is_comment(const cf_grid *grid, const cf_source_options *options, uint32_t row);
/* The first row from `row` on that is not blank, or the count of rows. */
uint32_t cf_layout_next_filled(const cf_grid *grid, uint32_t row);
#endif
