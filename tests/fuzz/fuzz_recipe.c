/* Parses a stored recipe, and checks that each of its parts is found at both of its ends. */
#include <stdlib.h>

#include "src/blob/piece.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_recipe *recipe = NULL;
    uint64_t start = 0;

    if (cf_recipe_parse(cf_bytes_of(data, size), &recipe) < 0)
        return 0;
    for (size_t i = 0; i < recipe->count; start = recipe->parts[i++].end)
        if (cf_recipe_seek(recipe, start) != i ||
            cf_recipe_seek(recipe, recipe->parts[i].end - 1) != i)
            abort();
    if (cf_recipe_seek(recipe, start) != recipe->count)
        abort();
    free(recipe);
    return 0;
}
