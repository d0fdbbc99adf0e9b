#include "src/blob/recipe.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "codec/delta/cdc.h"

/* A list of up to FLAT_MAX parts is one recipe. A longer one is cut into groups. */
#define FLAT_MAX 512
#define GROUP_MEAN 256
#define GROUP_MAX 2048
/* Enough for 16 TiB. */
#define PARTS_MAX ((size_t)1 << 26)

typedef struct walk {
    cf_manifest *manifest;
    cf_recipe_fn visit;
    void *context;
    cf_buf *parts;
    uint64_t end;
} walk;

static int damaged(uint64_t id, cf_error *err)
{
    return cf_fail(err, -EIO, "recipe %" PRIu64 " is damaged or missing in the manifest", id);
}

static int add_part(walk *w, uint64_t id, uint64_t content, uint64_t size, cf_error *err)
{
    cf_part part = {CF_CONTENT_ROW(content), w->end + size};

    if ((content && size > CF_CDC_MAX) || part.end > INT64_MAX ||
        w->parts->len >= PARTS_MAX * sizeof part)
        return damaged(id, err);
    w->end = part.end;
    return cf_check(err, cf_buf_add(w->parts, &part, sizeof part));
}

/* Returns 1, 0 if the visitor passed over it, or -errno. */
static int walk_recipe(walk *w, uint64_t id, bool is_top, cf_error *err)
{
    uint64_t before = 0, content = 0, size = 0;
    cf_buf stored = {0};
    int rc = cf_recipe_find(w->manifest, id, &stored, err);
    cf_bytes in = cf_bytes_of(stored.data, stored.len);

    if (rc == 0 || (rc == 1 && in.left == 0))
        rc = damaged(id, err);
    if (rc == 1 && w->visit)
        rc = w->visit(w->context, id, in, err);
    bool reads = rc == 1;
    while (reads && rc >= 0 && cf_recipe_next(&in, &before, &content, &size)) {
        uint64_t start = w->end;
        if (!CF_CONTENT_IS_RECIPE(content))
            rc = add_part(w, id, content, size, err);
        else if (!is_top || ((rc = walk_recipe(w, CF_CONTENT_ROW(content), false, err)) == 1 &&
                             w->end - start != size))
            rc = damaged(id, err);
    }
    cf_buf_free(&stored);
    return rc < 0 ? rc : in.failed ? damaged(id, err) : reads;
}

int cf_recipe_walk(cf_manifest *manifest, uint64_t id, cf_recipe_fn visit, void *context,
                   cf_buf *parts, cf_error *err)
{
    int rc = walk_recipe(&(walk){manifest, visit, context, parts, 0}, id, true, err);

    return CF_MIN(rc, 0);
}

static void free_parts(void *parts)
{
    cf_buf_free(parts);
    free(parts);
}

static int load(cf_store *store, uint64_t id, cf_cached **out, cf_error *err)
{
    const uint64_t key[] = {CF_CACHE_PIECE, id};

    if ((*out = cf_cache_get(cf_store_cache(store), key, sizeof key)))
        return 0;
    cf_buf *parts = calloc(1, sizeof *parts);
    if (!parts)
        return cf_check(err, -ENOMEM);
    int rc = cf_recipe_walk(cf_store_manifest(store), id, NULL, NULL, parts, err);
    if (rc < 0) {
        free_parts(parts);
        return rc;
    }
    *out = cf_cache_put(cf_store_cache(store), key, sizeof key, parts, parts->cap, free_parts);
    return *out ? 0 : cf_check(err, -ENOMEM);
}

int cf_recipe_open(cf_store *store, uint64_t content, uint64_t size, cf_recipe *out, cf_error *err)
{
    *out = (cf_recipe){0};
    if (!CF_CONTENT_IS_RECIPE(content)) {
        *out = (cf_recipe){.count = content != 0, .only = {CF_CONTENT_ROW(content), size}};
        return 0;
    }
    int rc = load(store, CF_CONTENT_ROW(content), &out->held, err);
    if (out->held) {
        const cf_buf *parts = cf_cached_object(out->held);
        out->parts = (const cf_part *)parts->data;
        out->count = parts->len / sizeof(cf_part);
    }
    return rc;
}

void cf_recipe_close(cf_recipe *recipe)
{
    cf_cached_release(recipe->held);
    *recipe = (cf_recipe){0};
}

cf_part cf_recipe_part(const cf_recipe *recipe, size_t index)
{
    return recipe->parts ? recipe->parts[index] : recipe->only;
}

uint64_t cf_recipe_start(const cf_recipe *recipe, size_t index)
{
    return index ? cf_recipe_part(recipe, index - 1).end : 0;
}

size_t cf_recipe_seek(const cf_recipe *recipe, uint64_t offset)
{
    size_t low = 0, high = recipe->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (cf_recipe_part(recipe, middle).end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Moves a recipe's bytes to the list, and gives its content id. */
static uint64_t name_recipe(cf_buf *stored, cf_buf *recipes)
{
    uint64_t id = cf_recipe_id(cf_bytes_of(stored->data, stored->len));

    cf_buf_sized(recipes, stored->data, stored->len);
    recipes->failed |= stored->failed;
    stored->len = 0;
    return CF_CONTENT_OF_RECIPE(id);
}

static bool ends_group(const cf_part *part, size_t members)
{
    return members == GROUP_MAX || XXH3_64bits(&part->piece, sizeof part->piece) % GROUP_MEAN == 1;
}

int cf_recipe_make(const cf_part *parts, size_t count, cf_buf *recipes, uint64_t *content)
{
    uint64_t before = 0, top_before = 0, group_start = 0;
    cf_buf group = {0}, top = {0};

    *content = count ? CF_CONTENT_OF_PIECE(parts[0].piece) : 0;
    if (count == 0 || (count == 1 && parts[0].piece))
        return 0;
    for (size_t i = 0, members = 1; i < count; i++, members++) {
        cf_recipe_append(&group, &before, CF_CONTENT_OF_PIECE(parts[i].piece),
                         parts[i].end - (i ? parts[i - 1].end : 0));
        if (count <= FLAT_MAX || (i + 1 < count && !ends_group(&parts[i], members)))
            continue;
        cf_recipe_append(&top, &top_before, name_recipe(&group, recipes),
                         parts[i].end - group_start);
        group_start = parts[i].end;
        before = members = 0;
    }
    *content = name_recipe(count <= FLAT_MAX ? &group : &top, recipes);
    cf_buf_free(&group);
    cf_buf_free(&top);
    return recipes->failed ? -ENOMEM : 0;
}
