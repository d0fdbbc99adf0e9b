/* How far the vectors of a list column are from one vector.
 *
 * Sums are of doubles, in the same order with every instruction set, so all give the same bits. */
#ifndef CF_QUERY_DISTANCE_H
#define CF_QUERY_DISTANCE_H
#include "codec/core/vector.h"

typedef enum cf_metric {
    CF_METRIC_COSINE, /* 1 less the cosine of the angle */
    CF_METRIC_L2,     /* the Euclidean distance */
    CF_METRIC_DOT     /* the dot product, negated so that less is nearer */
} cf_metric;

typedef struct cf_probe {
    cf_metric metric;
    uint32_t size;
    double *values;
} cf_probe;

/* Whether the type is a list of numbers. */
bool cf_distance_applies(cf_type type);
/* Gives the `size` items of one list as doubles. Returns false if it is null, has a null, or has
 * another size. */
bool cf_distance_widen(const cf_vector *lists, uint32_t row, uint32_t size, double *out);
/* Gives each row its distance: NaN if it is null, or has none. Returns 0, -ENOMEM, or -EDOM with
 * the size of a list that differs from the probe's in *misfit. An empty list counts as null. */
int cf_distance_measure(const cf_probe *probe, const cf_vector *lists, double *out,
                        uint32_t *misfit);
#endif
