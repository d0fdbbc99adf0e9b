#include "src/query/pick/distance.h"

#include <errno.h>
#include <stdlib.h>

#include "codec/core/half.h"
#include "codec/core/order.h"
#include "codec/core/simd.h"
#include "codec/nested/cell.h"
#include "codec/text/parse.h"

#define LANES 16
#define INLINE static inline __attribute__((always_inline))

/* Against the probe: the sum of products or of squared differences, and the row's own squares. */
typedef struct sums {
    double cross, own;
} sums;

typedef sums (*sum_fn)(const cf_probe *probe, const uint8_t *row, bool narrow);

INLINE double item_at(const uint8_t *row, size_t i, bool narrow)
{
    float small;
    double wide;

    if (narrow) {
        memcpy(&small, row + i * sizeof small, sizeof small);
        return small;
    }
    memcpy(&wide, row + i * sizeof wide, sizeof wide);
    return wide;
}

/* Four doubles fill a register of AVX2, and a compiler cuts them up where registers are smaller. */
typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));
typedef float narrow_quad __attribute__((vector_size(16), aligned(1), may_alias));
typedef double loose_quad __attribute__((vector_size(32), aligned(1), may_alias));

INLINE sums sum_lanes(const cf_probe *probe, const uint8_t *row, bool narrow, bool apart)
{
    quad cross[LANES / 4] = {0}, own[LANES / 4] = {0};
    size_t i = 0;

    for (; i + LANES <= probe->size; i += LANES)
#pragma GCC unroll 4
        for (size_t part = 0; part < LANES / 4; part++) {
            size_t at = i / 4 + part;
            narrow_quad small = narrow ? ((const narrow_quad *)row)[at] : (narrow_quad){0};
            quad x = {small[0], small[1], small[2], small[3]};
            if (!narrow)
                x = ((const loose_quad *)row)[at];
            quad y = ((const quad *)probe->values)[at];
            cross[part] += apart ? (x - y) * (x - y) : x * y;
            if (!apart)
                own[part] += x * x;
        }
    quad a = (cross[0] + cross[1]) + (cross[2] + cross[3]),
         b = (own[0] + own[1]) + (own[2] + own[3]);
    sums total = {(a[0] + a[1]) + (a[2] + a[3]), (b[0] + b[1]) + (b[2] + b[3])};
    for (; i < probe->size; i++) {
        double x = item_at(row, i, narrow), y = probe->values[i];
        total.cross += apart ? (x - y) * (x - y) : x * y;
        total.own += x * x;
    }
    return total;
}

INLINE sums sum_row(const cf_probe *probe, const uint8_t *row, bool narrow)
{
    if (probe->metric == CF_METRIC_L2)
        return narrow ? sum_lanes(probe, row, true, true) : sum_lanes(probe, row, false, true);
    return narrow ? sum_lanes(probe, row, true, false) : sum_lanes(probe, row, false, false);
}

static sums sum_portable(const cf_probe *probe, const uint8_t *row, bool narrow)
{
    return sum_row(probe, row, narrow);
}

#if CF_SIMD_X86
CF_TARGET_AVX2 static sums sum_avx2(const cf_probe *probe, const uint8_t *row, bool narrow)
{
    return sum_row(probe, row, narrow);
}
#endif

static sum_fn best_sum(void)
{
#if CF_SIMD_X86
    if (cf_simd_level() >= CF_SIMD_AVX2)
        return sum_avx2;
#endif
    return sum_portable;
}

bool cf_distance_applies(cf_type type)
{
    return cf_type_is_list(type) && cf_type_is_number(cf_type_as_column(cf_type_item(type)));
}

static void widen(const cf_cell *cell, cf_type item, double *out)
{
    const uint8_t *at = cell->rest.at;
    double unit = (double)cf_powers_of_ten[item.scale];
    uint16_t half;

    for (size_t i = 0; i < cell->count; i++) {
        if (item.kind == CF_FLOAT16) {
            memcpy(&half, at + i * sizeof half, sizeof half);
            out[i] = cf_half_to_float(half);
        } else if (cf_type_is_float(item)) {
            out[i] = item_at(at, i, item.kind == CF_FLOAT32);
        } else {
            out[i] = (double)cf_order_key(item, at + i * cell->width) / unit;
        }
    }
}

bool cf_distance_widen(const cf_vector *lists, uint32_t row, uint32_t size, double *out)
{
    cf_cell cell = cf_cell_at(lists, row);

    if (cf_vector_is_null(lists, row) || cell.validity || cell.count != size)
        return false;
    widen(&cell, cf_type_item(lists->type), out);
    return true;
}

static double distance_of(cf_metric metric, sums row, double probe_squares)
{
    if (metric == CF_METRIC_L2)
        return sqrt(row.cross);
    if (metric == CF_METRIC_DOT)
        return 0 - row.cross;
    double distance = 1 - row.cross / sqrt(row.own * probe_squares);
    return distance < 0 ? 0 : distance;
}

int cf_distance_measure(const cf_probe *probe, const cf_vector *lists, double *out,
                        uint32_t *misfit)
{
    cf_type item = cf_type_item(lists->type);
    bool in_place = item.kind == CF_FLOAT32 || item.kind == CF_FLOAT64;
    double *wide = calloc(probe->size, sizeof *wide);
    sum_fn sum = best_sum();
    double squares = sum(probe, (const uint8_t *)probe->values, false).own;
    int rc = wide ? 0 : -ENOMEM;

    for (uint32_t row = 0; rc == 0 && row < lists->count; row++) {
        cf_cell cell = cf_cell_at(lists, row);
        out[row] = NAN;
        if (cf_vector_is_null(lists, row) || cell.validity || cell.count == 0)
            continue;
        if (cell.count != probe->size) {
            *misfit = cell.count;
            rc = -EDOM;
            break;
        }
        if (!in_place)
            widen(&cell, item, wide);
        const uint8_t *values = in_place ? cell.rest.at : (const uint8_t *)wide;
        out[row] = distance_of(probe->metric, sum(probe, values, item.kind == CF_FLOAT32), squares);
    }
    free(wide);
    return rc;
}
