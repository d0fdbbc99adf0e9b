#include "src/format/text/short_numbers.h"

#include "codec/kernel/kernels.h"
#include "codec/text/digits.h"

#if CF_SIMD_X86
/* Each cell's length, and the eight bytes from its first and from its second. */
typedef struct tile {
    _Alignas(64) uint64_t lens[CF_TILE_ROWS], heads[CF_TILE_ROWS], tails[CF_TILE_ROWS];
} tile;

CF_INLINE void gather(const cf_grid *from, size_t column, uint32_t first, tile *out)
{
    const cf_grid grid = *from;

    for (uint32_t i = 0; i < CF_TILE_ROWS; i++) {
        cf_cell cell = cf_grid_raw(&grid, first + i, column);
        out->lens[i] = cell.len;
        out->heads[i] = cf_get_word(cell.text);
        out->tails[i] = cf_get_word(cell.text + 1);
    }
}

/* The loop has no branch, so that the compiler vectorises it. Digits are moved to the top of their
 * word, where the point has one place in every cell. */
CF_INLINE void convert(const tile *restrict cells, cf_short_numbers form, uint64_t *restrict values,
                       uint8_t *restrict left)
{
    const uint64_t fraction = form.places ? form.places + 1 : 0, at = 64 - 8 * fraction;
    const uint64_t point_mask = form.places ? 0xffULL << at : 0;
    const uint64_t before = form.places ? (1ULL << at) - 1 : 0;
    const uint64_t point = point_mask & 0x0101010101010101U * (uint8_t)(form.point ^ '0');

    for (size_t i = 0; i < CF_TILE_ROWS; i++) {
        uint64_t sign = -(uint64_t)((cells->heads[i] & 0xff) == '-'), len = cells->lens[i] + sign;
        uint64_t word = ((cells->tails[i] & sign) | (cells->heads[i] & ~sign)) ^ CF_ZERO_DIGITS;
        uint64_t most = word & 0xff ? form.whole : 1;
        word <<= (64 - 8 * len) & 63;
        uint64_t digits = (word & before) << 8 | (word & ~(before | point_mask));
        uint64_t bad = cf_nondigits(digits) | ((word & point_mask) ^ point);
        left[i] = (bad != 0) | (len - fraction - 1 >= most);
        values[i] = (cf_value_of_eight(digits) ^ sign) - sign;
    }
}

CF_INLINE void read_tile(const cf_grid *grid, size_t column, uint32_t first, cf_short_numbers form,
                         void *values, uint8_t *left)
{
    uint64_t narrow[CF_TILE_ROWS];
    tile cells;

    if (column == 0)
        gather(grid, 0, first, &cells);
    else
        gather(grid, column, first, &cells);
    convert(&cells, form, form.wide ? narrow : values, left);
    if (form.wide)
        cf_kernels_in_use()->store(narrow, CF_TILE_ROWS, sizeof(cf_i128), values);
}

CF_TARGET_AVX2 static void read_avx2(const cf_grid *grid, size_t column, uint32_t first,
                                     cf_short_numbers form, void *values, uint8_t *left)
{
    read_tile(grid, column, first, form, values, left);
}

CF_TARGET_AVX512 static void read_avx512(const cf_grid *grid, size_t column, uint32_t first,
                                         cf_short_numbers form, void *values, uint8_t *left)
{
    read_tile(grid, column, first, form, values, left);
}
#endif

typedef void read_fn(const cf_grid *, size_t, uint32_t, cf_short_numbers, void *, uint8_t *);

bool cf_short_numbers_read(const cf_grid *grid, size_t column, uint32_t first,
                           cf_short_numbers form, void *values, uint8_t left[CF_TILE_ROWS])
{
    static read_fn *const kernels[CF_SIMD_LEVELS] = {
        NULL,
#if CF_SIMD_X86
        read_avx2,
        read_avx512,
#endif
    };
    read_fn *kernel = kernels[cf_simd_level()];

    if (!kernel || CF_MAX(form.whole, 1) + (form.places > 0) + form.places > sizeof(uint64_t))
        return false;
    kernel(grid, column, first, form, values, left);
    return true;
}
