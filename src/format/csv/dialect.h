/* Rewrites the dialects that the tokenizer does not know as RFC 4180, line for line, so that clean
 * files pay nothing for them. What is malformed stays so, for the tokenizer to refuse. */
#ifndef CF_FORMAT_DIALECT_H
#define CF_FORMAT_DIALECT_H
#include "src/format/text/grid.h"

typedef struct cf_dialect {
    cf_syntax syntax;
    bool trim;      /* spaces around a cell, or around its quotes, are no part of it */
    bool backslash; /* escapes a quote, a delimiter, a line end or itself */
    uint8_t gap;    /* if not 0, so many spaces or more lie between cells, and become a tab */
} cf_dialect;

/* Start from a zeroed one, at the start of a line. */
typedef struct cf_rewriter {
    cf_buf cell;
    size_t spaces; /* after the cell so far */
    uint8_t state;
    bool quoted, escaping;
    bool null; /* the last escape was \N */
} cf_rewriter;

static inline bool cf_dialect_is_plain(const cf_dialect *dialect)
{
    return !dialect->trim && !dialect->backslash && !dialect->gap;
}

/* The syntax of the rewritten text. It needs quotes for what was escaped, even if the file has
 * none.
 */
cf_syntax cf_dialect_rewritten(const cf_dialect *dialect);
/* Appends more of the text; after the `last`, that ends with a line end. Returns 0 or -ENOMEM. */
int cf_dialect_rewrite(const cf_dialect *dialect, cf_rewriter *rewriter, cf_bytes text, bool last,
                       cf_buf *out);
#endif
