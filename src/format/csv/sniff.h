/* Guesses the dialect of delimited text: the one under which its first rows best make a table. */
#ifndef CF_FORMAT_SNIFF_H
#define CF_FORMAT_SNIFF_H
#include "src/format/csv/layout.h"
#include "src/format/csv/tokenizer.h"

/* The first rows in one dialect. A zeroed one is empty. */
typedef struct cf_sample {
    cf_dialect dialect;
    uint64_t skip;     /* lines before the grid */
    uint64_t comments; /* those of them that were skipped as comments */
    cf_grid grid;
    cf_layout layout;
    cf_error failure;  /* of the row after the grid's */
    bool over_limit;   /* which is what that was */
    unsigned evenness; /* the percentage of rows that have the table's width */
    uint64_t score;    /* 0 if the dialect splits nothing */
} cf_sample;

typedef struct cf_sniff {
    const cf_source_options *options;
    cf_tokenizer *tokenizer;
    bool header;  /* may be there */
    size_t width; /* that rows are expected to have, or 0 */

    cf_dialect usual; /* set to what the format and the options say */
    bool told;        /* set if a sep= line named the delimiter */
    bool splittable;  /* set if spaces could split the one column that was found */
    char parting;     /* another character that could, or 0 */
} cf_sniff;

/* Sets the tokenizer's dialect, and samples the text in it. */
int cf_sniff_dialect(cf_sniff *sniff, cf_sample *out, cf_error *err);
/* Says what was guessed. */
void cf_sniff_report(const cf_sniff *sniff, const cf_sample *sample, cf_buf *report);
void cf_sample_free(cf_sample *sample);
#endif
