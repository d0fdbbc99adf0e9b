/* The parts of a file: its pieces and its holes, in order.
 *
 * A long list is stored as a recipe of recipes, cut where the parts themselves say, so that a
 * change to a large file stores only the list around it. Anything missing or damaged is -EIO. */
#ifndef CF_RECIPE_H
#define CF_RECIPE_H
#include "src/manifest/content.h"
#include "src/store/store.h"

typedef struct cf_part {
    uint64_t piece; /* 0 for a hole */
    uint64_t end;   /* the offset in the file at which it ends */
} cf_part;

/* Zeroed, it has no parts. */
typedef struct cf_recipe {
    const cf_part *parts; /* NULL for a file of one piece, which is `only` */
    size_t count;
    cf_part only;
    cf_cached *held;
} cf_recipe;

/* Gives the parts of any content. `size` matters only if that is one piece. */
int cf_recipe_open(cf_store *store, uint64_t content, uint64_t size, cf_recipe *out, cf_error *err);
void cf_recipe_close(cf_recipe *recipe);
cf_part cf_recipe_part(const cf_recipe *recipe, size_t index);
/* Where a part starts; that of `count` is the file's size. */
uint64_t cf_recipe_start(const cf_recipe *recipe, size_t index);
/* The part that holds an offset, or `count` past the end. */
size_t cf_recipe_seek(const cf_recipe *recipe, uint64_t offset);

/* Returns 1 to read the recipe's parts, 0 to pass over them, or -errno. */
typedef int (*cf_recipe_fn)(void *context, uint64_t id, cf_bytes stored, cf_error *err);

/* Appends the cf_parts of a recipe as the manifest has it now, and shows `visit`, unless that is
 * NULL, the recipe and each that it lists. */
int cf_recipe_walk(cf_manifest *manifest, uint64_t id, cf_recipe_fn visit, void *context,
                   cf_buf *parts, cf_error *err);
/* Gives the content id of some parts, and appends each recipe that it needs as sized bytes. Returns
 * 0 or -ENOMEM. */
int cf_recipe_make(const cf_part *parts, size_t count, cf_buf *recipes, uint64_t *content);
#endif
