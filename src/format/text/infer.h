/* From what a column's cells could be, to the type that holds them all.
 *
 * Invariant: evidence only grows, and its union does not depend on the order of the rows, so
 * grids can be read in parallel. */
#ifndef CF_FORMAT_INFER_H
#define CF_FORMAT_INFER_H
#include "src/format/source.h"
#include "src/format/text/guess.h"

typedef struct cf_evidence {
    uint64_t scales; /* bit N: a number has N places. The top bit stands for too many. */
    uint32_t traits;
    /* The CF_HAS_ marks of numbers such as 1,234, which have no part in `scales` or `traits` until
     * it is settled what the mark means. */
    uint32_t loose;
    cf_type shape; /* as in json_shape.h, where it is sought */
    uint8_t whole; /* the most digits before the point */
    uint8_t ticks; /* the most places of a second */
    uint8_t kind;  /* the least integer kind of the existing type's sign that holds all */
} cf_evidence;

typedef enum cf_rule {
    CF_INFERRED,
    CF_EXISTING, /* the dataset's type, which may widen */
    CF_FORCED    /* by --type */
} cf_rule;

/* How cells are to be read. */
typedef struct cf_column_plan {
    cf_type type;
    uint8_t order;   /* a cf_date_order */
    bool dots_mdy;   /* 03.01.2024 is in March */
    uint32_t groups; /* the CF_HAS_ mark of numbers such as 1,234 that groups thousands, if any */
    uint32_t traits; /* the evidence's, with those numbers settled */
    uint32_t barred; /* traits that make a cell a misfit */
} cf_column_plan;

typedef struct cf_column {
    cf_rule rule;
    cf_type given; /* unless inferred */
    cf_evidence evidence;
    cf_column_plan plan;
} cf_column;

/* What holds for a whole file. */
typedef struct cf_locale {
    cf_date_order order;
    char point;     /* as the user gave it, or 0 */
    char delimiter; /* 0 where decimal commas are not looked for */
    uint32_t marks; /* the CF_SURE_ traits of its columns of numbers */
} cf_locale;

void cf_infer_note(cf_column *column, const cf_guess *guess);
/* Returns whether that added anything, or -ENOMEM. */
int cf_infer_merge(cf_evidence *to, const cf_evidence *from);
/* Whether the column is text or bytes whatever else it holds. */
bool cf_infer_is_settled(const cf_column *column);
/* The CF_SURE_ traits of a column of numbers, grouped or not: what it says of the whole file. */
uint32_t cf_infer_marks(const cf_column *column);
cf_column_plan cf_infer_plan(const cf_column *column, const cf_locale *locale);
#endif
