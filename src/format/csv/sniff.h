/* Guesses how delimited text is laid out, from its first rows. */
#ifndef CF_FORMAT_SNIFF_H
#define CF_FORMAT_SNIFF_H
#include "src/format/csv/tokenizer.h"

/* The first rows under one delimiter. A zeroed one is empty. */
typedef struct cf_sample {
    cf_grid grid;
    cf_buf scratch;
    cf_error failure; /* of the row after the grid's */
    bool over_limit;  /* which is what that was */
    uint32_t first;   /* the header, or first row of data; the grid's count if there is none */
    uint32_t titles;  /* above it, not counting blank rows */
} cf_sample;

typedef struct cf_sniff {
    uint64_t skip;          /* lines before the sample; a sep= line is added */
    const char *delimiters; /* the candidates, the likeliest first */
    bool header;            /* the first row is one, and may have titles above it */
    size_t width;           /* that rows are expected to have, or 0 */
    bool told;              /* set if a sep= line named the delimiter */
} cf_sniff;

/* Sets the tokenizer's delimiter, and samples the text with it. */
int cf_sniff_layout(cf_sniff *sniff, cf_tokenizer *tokenizer, cf_sample *out, cf_error *err);
/* How many cells of a row are numbers, dates, times or bools. */
size_t cf_sample_values(const cf_sample *sample, uint32_t row);
void cf_sample_free(cf_sample *sample);
#endif
