/* The input is read as a stored segment, and as a type and packed zones, which gets past zstd's
 * checksum. Each zone that is accepted must pack and come back the same. */
#include <stdlib.h>
#include <string.h>

#include "src/table/zonemap/zone_segment.h"

static void repack(const cf_zone *zone, cf_type type)
{
    cf_zones once = {.type = type}, twice = {.type = type};
    cf_zone back;

    cf_zones_add(&once, zone);
    cf_bytes packed = cf_bytes_of(once.packed.data, once.packed.len);
    if (cf_zones_next(&packed, type, &back) != 1 || packed.left ||
        cf_zones_add(&twice, &back) < 0 || once.packed.len != twice.packed.len ||
        memcmp(once.packed.data, twice.packed.data, once.packed.len) != 0)
        abort();
    cf_buf_free(&once.packed);
    cf_buf_free(&twice.packed);
}

static void walk(cf_bytes packed, cf_type type)
{
    cf_zone zone;

    while (cf_zones_next(&packed, type, &zone) == 1)
        repack(&zone, type);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_zones zones = {0};

    if (cf_segment_decode(cf_bytes_of(data, size), &zones) == 0)
        walk(cf_bytes_of(zones.packed.data, zones.packed.len), zones.type);
    if (size >= 3 && cf_type_is_valid(zones.type))
        walk(cf_bytes_of(data + 3, size - 3), zones.type);
    cf_buf_free(&zones.packed);
    return 0;
}
