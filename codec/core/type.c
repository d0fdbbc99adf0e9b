/* Making nested types, and the stored form of a type:
 *
 *     type:  kind, precision, scale; if nested: size, count, each child
 *     child: name, zone, required, metadata, type
 *
 * Names and zones are stored with their NUL. A nested type is interned under its stored form. */
#include "codec/core/type.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/parse.h"

enum { CHILD_BYTES_MIN = 9 };

static const char *const entry_names[] = {"key", "value"};

bool cf_type_is_valid(cf_type type)
{
    if (type.kind >= CF_KINDS || cf_type_is_nested(type) != (type.nested != NULL))
        return false;
    if (type.kind == CF_DECIMAL)
        return type.precision >= 1 && type.precision <= CF_DECIMAL_DIGITS &&
               type.scale <= type.precision;
    if (type.precision != 0)
        return false;
    if (cf_type_has_clock(type))
        return type.scale <= 9 && type.scale % 3 == 0;
    return type.scale == 0 || (type.kind == CF_DATE && type.scale == 3);
}

void cf_type_encode(cf_type type, cf_buf *out)
{
    if (type.nested)
        cf_buf_add(out, type.nested->stored.at, type.nested->stored.left);
    else
        cf_buf_add(out, (uint8_t[]){type.kind, type.precision, type.scale}, 3);
}

static void encode_nested(cf_kind kind, const cf_nested *nested, cf_buf *out)
{
    cf_buf_add(out, (uint8_t[]){kind, 0, 0}, 3);
    cf_buf_varint(out, nested->size);
    cf_buf_varint(out, nested->count);
    for (uint32_t i = 0; i < nested->count; i++) {
        const cf_child *child = &nested->children[i];
        cf_buf_sized(out, child->name, strlen(child->name) + 1);
        cf_buf_sized(out, child->zone, strlen(child->zone) + 1);
        cf_buf_byte(out, child->required);
        cf_metadata_encode(child->metadata, out);
        cf_type_encode(child->type, out);
    }
}

static char *put_text(char **at, const char *text)
{
    char *start = *at;

    *at = stpcpy(start, text) + 1;
    return start;
}

/* One allocation holds it all. The stored form is long enough to count for the children's texts. */
static const cf_nested *keep(const cf_nested *model, const cf_buf *stored, const cf_buf *name)
{
    cf_nested *made =
        malloc(sizeof *made + model->count * sizeof(cf_child) + 2 * stored->len + name->len);

    if (!made)
        return NULL;
    cf_child *children = (cf_child *)(made + 1);
    char *at = (char *)(children + model->count);
    *made = *model;
    made->children = children;
    made->bare = model->bare ? model->bare : made;
    made->stored = cf_bytes_of(memcpy(at, stored->data, stored->len), stored->len);
    at += stored->len;
    made->name = put_text(&at, (const char *)name->data);
    for (uint32_t i = 0; i < model->count; i++) {
        children[i] = model->children[i];
        children[i].name = put_text(&at, children[i].name);
        children[i].zone = put_text(&at, children[i].zone);
    }
    const cf_nested *kept = cf_intern_keep(made->stored.at, stored->len, made);
    if (kept != made)
        free(made);
    return kept;
}

static const cf_nested *intern(cf_kind kind, const cf_nested *model)
{
    cf_buf stored = {0}, name = {0};

    encode_nested(kind, model, &stored);
    const cf_nested *found = stored.failed ? NULL : cf_intern_find(stored.data, stored.len);
    if (!found && !stored.failed) {
        cf_type_spell(kind, model, &name);
        if (cf_buf_byte(&name, 0) == 0 && !name.failed)
            found = keep(model, &stored, &name);
    }
    cf_buf_free(&stored);
    cf_buf_free(&name);
    return found;
}

/* Remakes a map's entries with a key that is never null, and perhaps with the usual names. */
static int remake_entries(cf_type *entries, bool rename)
{
    cf_child pair[2];

    for (size_t i = 0; i < 2; i++) {
        pair[i] = entries->nested->children[i];
        pair[i].name = rename ? entry_names[i] : pair[i].name;
    }
    pair[0].required = true;
    return cf_type_nest(CF_STRUCT, pair, 2, 0, entries);
}

static const char *usual_name(cf_kind kind)
{
    return kind == CF_STRUCT ? "" : kind == CF_MAP ? "entries" : "item";
}

/* Checks a child, fills in what was left out, and makes its bare twin. */
static int settle(cf_kind kind, cf_child *child, cf_child *bare)
{
    int rc = 0;

    child->name = child->name ? child->name : usual_name(kind);
    child->zone = child->zone && child->type.kind == CF_TIMESTAMPTZ ? child->zone : "";
    if (!cf_type_is_valid(child->type) || child->type.kind == CF_BLOB ||
        cf_utf8_prefix(child->name, strlen(child->name)) != strlen(child->name))
        return -EINVAL;
    child->required = kind == CF_MAP || (child->required && !cf_type_is_valueless(child->type));
    if (kind == CF_MAP) {
        if (child->type.kind != CF_STRUCT || child->type.nested->count != 2)
            return -EINVAL;
        rc = remake_entries(&child->type, false);
    }
    *bare = (cf_child){kind == CF_STRUCT ? child->name : usual_name(kind), "", child->type,
                       child->required, NULL};
    if (child->type.nested)
        bare->type.nested = child->type.nested->bare;
    return rc == 0 && kind == CF_MAP ? remake_entries(&bare->type, true) : rc;
}

int cf_type_nest(cf_kind kind, const cf_child *children, size_t count, uint32_t size, cf_type *out)
{
    if (kind < CF_LIST || kind >= CF_KINDS || (kind != CF_STRUCT && count != 1) ||
        (kind != CF_FIXED_LIST && size))
        return -EINVAL;
    if (size > CF_FIXED_LIST_MAX || count > INT32_MAX)
        return -E2BIG;
    cf_child *full = malloc((2 * count + 1) * sizeof *full);
    if (!full)
        return -ENOMEM;
    cf_nested model = {
        .count = (uint32_t)count, .size = size, .depth = 1, .children = full + count};
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < count; i++) {
        full[i] = children[i];
        rc = settle(kind, &full[i], &full[count + i]);
        if (rc == 0 && full[i].type.nested)
            model.depth = CF_MAX(model.depth, full[i].type.nested->depth + (kind != CF_MAP));
    }
    if (rc == 0 && model.depth > CF_TYPE_DEPTH_MAX)
        rc = -E2BIG;
    if (rc == 0) {
        model.bare = intern(kind, &model);
        model.children = full;
        const cf_nested *nested = model.bare ? intern(kind, &model) : NULL;
        if (nested)
            *out = (cf_type){.kind = (uint8_t)kind, .nested = nested};
        rc = nested ? 0 : -ENOMEM;
    }
    free(full);
    return rc;
}

int cf_type_list(cf_type item, cf_type *out)
{
    return cf_type_nest(CF_LIST, &(cf_child){.type = item}, 1, 0, out);
}

int cf_type_map(cf_type key, cf_type value, cf_type *out)
{
    cf_child pair[] = {{.name = entry_names[0], .type = key},
                       {.name = entry_names[1], .type = value}};
    cf_child entries = {0};
    int rc = cf_type_nest(CF_STRUCT, pair, 2, 0, &entries.type);

    return rc < 0 ? rc : cf_type_nest(CF_MAP, &entries, 1, 0, out);
}

int cf_type_find(cf_type type, const char *name, size_t len)
{
    for (uint32_t i = 0; type.kind == CF_STRUCT && i < type.nested->count; i++) {
        const char *own = type.nested->children[i].name;
        if (strlen(own) == len && memcmp(own, name, len) == 0)
            return (int)i;
    }
    return -1;
}

static const char *take_text(cf_bytes *in)
{
    cf_bytes text = cf_bytes_sized(in);

    in->failed |= text.left == 0 || text.at[text.left - 1] != 0;
    return (const char *)text.at;
}

static bool decode(cf_bytes *in, unsigned depth, cf_type *out)
{
    *out = (cf_type){.kind = cf_bytes_byte(in)};
    out->precision = cf_bytes_byte(in);
    out->scale = cf_bytes_byte(in);
    if (!cf_type_is_nested(*out) || out->precision || out->scale)
        return !in->failed && cf_type_is_valid(*out);
    uint32_t size = (uint32_t)cf_bytes_bounded(in, CF_FIXED_LIST_MAX);
    size_t count = cf_bytes_bounded(in, in->left / CHILD_BYTES_MIN);
    cf_child *children = calloc(count + 1, sizeof *children);
    bool sound = children && depth < 2 * CF_TYPE_DEPTH_MAX && !in->failed;
    for (size_t i = 0; sound && i < count; i++) {
        children[i].name = take_text(in);
        children[i].zone = take_text(in);
        children[i].required = cf_bytes_bounded(in, 1);
        children[i].metadata = cf_metadata_decode(in);
        sound = decode(in, depth + 1, &children[i].type);
    }
    sound = sound && cf_type_nest(out->kind, children, count, size, out) == 0;
    free(children);
    return sound;
}

bool cf_type_decode(cf_bytes *in, cf_type *out)
{
    return decode(in, 0, out);
}
