/* Where a predicate's literal lies among the keys of a type of fixed width. */
#ifndef CF_QUERY_LITERAL_H
#define CF_QUERY_LITERAL_H
#include "codec/core/order.h"

typedef struct cf_literal {
    cf_i128 floor; /* the greatest key that is at most the literal; it may lie outside the type */
    bool exact;    /* whether it equals the literal */
} cf_literal;

/* Returns false if the text is no value that the type compares with. May change the text. */
bool cf_literal_read(char *text, size_t len, cf_type type, cf_literal *out);
#endif
