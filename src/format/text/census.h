/* What the report says of a column's cells, beyond their type: the few that keep it from being
 * numbers, and numbers that may be codes. Nothing that is stored depends on this. */
#ifndef CF_FORMAT_CENSUS_H
#define CF_FORMAT_CENSUS_H
#include "src/format/report.h"
#include "src/format/text/convert.h"

#define CF_CENSUS_MARKS 5

typedef struct cf_mark {
    uint64_t line; /* where it was first seen */
    cf_excerpt text;
} cf_mark;

/* Start from a zeroed one. */
typedef struct cf_census {
    uint64_t values, texts;
    uint32_t traits; /* of the values */
    cf_mark marks[CF_CENSUS_MARKS];
    uint8_t count;
    bool closed;    /* there are more texts than that, or no values, so counting has stopped */
    bool amounts;   /* its first text is a number with a currency sign or a % */
    bool json;      /* its first text is an array or an object */
    bool lookalike; /* of a column of floats: marks[0] may be a code or a label */
} cf_census;

/* Counts a column of a grid that was converted. Returns 0 or -ENOMEM. */
int cf_census_take(cf_census *census, cf_conversion *from, size_t column);
#endif
