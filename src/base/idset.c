#include "src/base/idset.h"

#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>

/* The slot that holds the id, or the empty one where it belongs. */
static uint64_t *slot_of(const cf_idset *set, uint64_t id)
{
    size_t at = XXH3_64bits(&id, sizeof id) & (set->cap - 1);

    while (set->slots[at] != 0 && set->slots[at] != id)
        at = (at + 1) & (set->cap - 1);
    return &set->slots[at];
}

static int grow(cf_idset *set)
{
    cf_idset larger = {.count = set->count, .cap = set->cap ? 2 * set->cap : 64};

    larger.slots = calloc(larger.cap, sizeof *larger.slots);
    if (!larger.slots)
        return -ENOMEM;
    for (size_t i = 0; i < set->cap; i++)
        if (set->slots[i] != 0)
            *slot_of(&larger, set->slots[i]) = set->slots[i];
    free(set->slots);
    *set = larger;
    return 0;
}

int cf_idset_add(cf_idset *set, uint64_t id)
{
    if (id == 0 || cf_idset_has(set, id))
        return 0;
    if (set->count >= set->cap / 4 * 3 && grow(set) < 0)
        return -ENOMEM;
    *slot_of(set, id) = id;
    set->count++;
    return 1;
}

bool cf_idset_has(const cf_idset *set, uint64_t id)
{
    return set->cap > 0 && *slot_of(set, id) != 0;
}

void cf_idset_free(cf_idset *set)
{
    free(set->slots);
    *set = (cf_idset){0};
}
