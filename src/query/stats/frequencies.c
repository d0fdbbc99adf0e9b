#include "src/query/stats/frequencies.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* HyperLogLog with this many registers is off by about 0.8%. */
#define REGISTER_BITS 14
#define REGISTERS (1U << REGISTER_BITS)
#define SLOTS_AHEAD 12

typedef struct cf_frequencies_slot {
    uint64_t hash;
    uint32_t number; /* of its value, from 1; 0 if the slot is free */
} slot;

int cf_frequencies_open(cf_frequencies *tally, cf_type type, uint64_t most)
{
    size_t room = CF_MIN(most, CF_FREQUENCIES_VALUES), slots = 2;

    while (slots < 2 * room)
        slots *= 2;
    *tally = (cf_frequencies){.values.type = type,
                              .counts = calloc(room + 1, sizeof *tally->counts),
                              .slots = calloc(slots, sizeof *tally->slots),
                              .mask = slots - 1,
                              .registers = most > room ? calloc(REGISTERS, 1) : NULL};
    return tally->counts && tally->slots && (most == room || tally->registers) ? 0 : -ENOMEM;
}

void cf_frequencies_close(cf_frequencies *tally)
{
    cf_vector_free(&tally->values);
    free(tally->counts);
    free(tally->slots);
    free(tally->registers);
    *tally = (cf_frequencies){0};
}

/* No two inputs give one result. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ bits >> 32;
}

/* All NaNs are one value, and so are both zeros. */
static uint64_t hash_float(double value)
{
    uint64_t bits = UINT64_MAX;

    value += 0.0;
    if (!isnan(value))
        memcpy(&bits, &value, sizeof bits);
    return mix(bits);
}

#define HASH_EACH(type, hash)                                                                      \
    for (uint32_t i = 0; i < values->count; i++)                                                   \
    out[i] = hash(((const type *)values->values)[i])

static void hash_values(const cf_vector *values, uint64_t *out)
{
    size_t width = cf_type_width(values->type);

    if (values->type.kind == CF_FLOAT64) {
        HASH_EACH(double, hash_float);
    } else if (values->type.kind == CF_FLOAT32) {
        HASH_EACH(float, hash_float);
    } else if (width == sizeof(uint64_t)) {
        HASH_EACH(uint64_t, mix);
    } else if (width == sizeof(uint32_t)) {
        HASH_EACH(uint32_t, mix);
    } else {
        for (uint32_t i = 0; i < values->count; i++) {
            size_t len;
            const uint8_t *value = cf_vector_at(values, i, &len);
            out[i] = XXH3_64bits(value, len);
        }
    }
}

static void note_hash(uint8_t *registers, uint64_t hash)
{
    uint8_t rank = (uint8_t)(__builtin_clzll(hash | (REGISTERS - 1)) + 1);
    uint8_t *held = &registers[hash % REGISTERS];

    *held = CF_MAX(*held, rank);
}

static int add_new(cf_frequencies *tally, slot *free_slot, uint64_t hash, const cf_vector *values,
                   uint32_t row)
{
    size_t len;
    const uint8_t *value = cf_vector_at(values, row, &len);

    if (tally->registers)
        note_hash(tally->registers, hash);
    if (tally->values.count == CF_FREQUENCIES_VALUES) {
        tally->overflowed = true;
        return 0;
    }
    tally->counts[tally->values.count] = 1;
    *free_slot = (slot){hash, tally->values.count + 1};
    return cf_vector_push(&tally->values, value,
                          cf_type_is_nested(values->type) ? 0 : CF_MIN(len, CF_FREQUENCIES_BYTES));
}

int cf_frequencies_add(cf_frequencies *tally, const cf_vector *values)
{
    uint64_t hashes[CF_PAGE_ROWS];
    uint32_t row = 0;

    hash_values(values, hashes);
    for (; row < values->count && !tally->overflowed; row++) {
        if (row + SLOTS_AHEAD < values->count)
            __builtin_prefetch(&tally->slots[hashes[row + SLOTS_AHEAD] & tally->mask]);
        if (cf_vector_is_null(values, row))
            continue;
        size_t at = hashes[row] & tally->mask;
        while (tally->slots[at].number && tally->slots[at].hash != hashes[row])
            at = (at + 1) & tally->mask;
        if (tally->slots[at].number)
            tally->counts[tally->slots[at].number - 1]++;
        else if (add_new(tally, &tally->slots[at], hashes[row], values, row) < 0)
            return -ENOMEM;
    }
    for (; row < values->count; row++)
        if (!cf_vector_is_null(values, row))
            note_hash(tally->registers, hashes[row]);
    return 0;
}

uint64_t cf_frequencies_distinct(const cf_frequencies *tally)
{
    double sum = 0, count = REGISTERS;

    if (!tally->overflowed)
        return tally->values.count;
    for (size_t i = 0; i < REGISTERS; i++)
        sum += ldexp(1, -tally->registers[i]);
    uint64_t estimate = (uint64_t)(0.7213 / (1 + 1.079 / count) * count * count / sum);
    return CF_MAX(estimate, CF_FREQUENCIES_VALUES + 1);
}
