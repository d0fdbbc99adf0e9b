#include "codec/nested/widen.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/nested/shred.h"

static bool same_shape(cf_type a, cf_type b)
{
    return a.nested && (a.kind == b.kind || (cf_type_is_list(a) && cf_type_is_list(b)));
}

/* A map's entries stand for its two children. */
static const cf_nested *members_of(cf_type type)
{
    return type.kind == CF_MAP ? cf_type_item(type).nested : type.nested;
}

static uint32_t namesakes_before(const cf_nested *nested, uint32_t end, const char *name)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < end; i++)
        count += strcmp(nested->children[i].name, name) == 0;
    return count;
}

/* The member of `other` that matches one of `type`, or -1. Repeated names match in turn. */
static int match(cf_type type, uint32_t member, cf_type other)
{
    if (type.kind != CF_STRUCT)
        return (int)member;
    const char *name = type.nested->children[member].name;
    uint32_t turn = namesakes_before(type.nested, member, name);
    for (uint32_t i = 0; i < other.nested->count; i++)
        if (strcmp(other.nested->children[i].name, name) == 0 && turn-- == 0)
            return (int)i;
    return -1;
}

bool cf_nested_all(cf_type from, cf_type to, bool (*test)(cf_type from, cf_type to))
{
    if (!same_shape(from, to))
        return false;
    for (uint32_t i = 0; i < members_of(from)->count; i++) {
        int twin = match(from, i, to);
        if (twin >= 0 &&
            !test(members_of(from)->children[i].type, members_of(to)->children[twin].type))
            return false;
    }
    return true;
}

/* ---- Values ---- */

static int convert(cf_shredded *from, cf_shredded *to);

/* Moves a nested node's own rows, and keeps both types. */
static void move_rows(cf_shredded *from, cf_shredded *to)
{
    cf_type old = from->vector.type, new = to->vector.type;

    cf_vector_swap(&from->vector, &to->vector);
    from->vector.type = old;
    to->vector.type = new;
}

static int add_nulls(cf_shredded *node, uint32_t count)
{
    return cf_vector_push_nulls(&node->vector, count);
}

static int convert_children(cf_shredded *from, cf_shredded *to)
{
    cf_type old = from->vector.type, new = to->vector.type;
    uint32_t rows = (uint32_t)from->vector.offsets[from->vector.count];
    int rc = 0;

    move_rows(from, to);
    if (old.kind == CF_MAP) {
        from = from->children;
        to = to->children;
        move_rows(from, to);
    }
    for (uint32_t i = 0; i < members_of(old)->count; i++)
        if (match(old, i, new) < 0 && from->children[i].vector.nulls < rows)
            return -ERANGE;
    for (uint32_t i = 0; rc == 0 && i < members_of(new)->count; i++) {
        int twin = match(new, i, old);
        rc = twin < 0 ? add_nulls(&to->children[i], rows)
                      : convert(&from->children[twin], &to->children[i]);
    }
    return rc;
}

/* For a child that is nested on one side only, as when it becomes a string. */
static int convert_whole(cf_shredded *from, cf_shredded *to)
{
    cf_vector cast = {0};
    int rc = from->vector.type.nested ? cf_assemble(from, &from->cells) : 0;

    if (rc == 0)
        rc = cf_cast(from->vector.type.nested ? &from->cells : &from->vector, to->vector.type,
                     &cast, NULL);
    if (rc == 0)
        rc = cf_shred(&cast, CF_SHRED_DENSE, to);
    cf_vector_free(&cast);
    return rc;
}

static int convert(cf_shredded *from, cf_shredded *to)
{
    cf_type old = from->vector.type, new = to->vector.type;

    if (from->vector.nulls == from->vector.count)
        return add_nulls(to, from->vector.count);
    if (!old.nested && !new.nested)
        return cf_cast(&from->vector, new, &to->vector, NULL);
    if (!old.nested || !new.nested)
        return convert_whole(from, to);
    return same_shape(old, new) ? convert_children(from, to) : -ERANGE;
}

static int cast_all(const cf_vector *values, cf_vector *out)
{
    cf_shredded from = {0}, to = {0};
    int rc = cf_shred(values, CF_SHRED_DENSE, &from);

    if (rc == 0 && (rc = cf_shredded_reset(&to, out->type)) == 0 && (rc = convert(&from, &to)) == 0)
        rc = cf_assemble(&to, out);
    cf_shredded_free(&from);
    cf_shredded_free(&to);
    return rc == -EINVAL ? -ERANGE : rc;
}

/* Halves the rows until only the first that does not fit is left. */
static int find_misfit(const cf_vector *values, cf_vector *out, uint32_t *misfit)
{
    cf_vector part = {0};
    int rc = 0;

    *misfit = 0;
    for (uint32_t count = values->count; count > 1 && (rc == 0 || rc == -ERANGE);) {
        cf_vector_reset(&part, values->type);
        cf_vector_reset(out, out->type);
        if ((rc = cf_vector_append(&part, values, *misfit, count / 2)) == 0)
            rc = cast_all(&part, out);
        *misfit += rc == 0 ? count / 2 : 0;
        count = rc == 0 ? count - count / 2 : count / 2;
    }
    cf_vector_free(&part);
    return rc == 0 ? -ERANGE : rc;
}

int cf_nested_cast(const cf_vector *values, cf_vector *out, uint32_t *misfit)
{
    int rc = cast_all(values, out);

    return rc == -ERANGE && misfit ? find_misfit(values, out, misfit) : rc;
}

/* ---- Types ---- */

/* Whether every value of one leaf has an equal in another, so that nothing wider is needed. */
static bool holds_all(cf_type type, cf_type of)
{
    if (cf_type_is_integer(type) && cf_type_is_integer(of))
        return cf_type_is_unsigned(type) == cf_type_is_unsigned(of)
                   ? type.kind >= of.kind
                   : cf_type_is_unsigned(of) && cf_type_width(type) > cf_type_width(of);
    if (cf_type_is_binary_float(type) && cf_type_is_binary_float(of))
        return cf_type_width(type) >= cf_type_width(of);
    return type.kind == of.kind && type.scale >= of.scale &&
           type.precision - type.scale >= of.precision - of.scale;
}

static cf_type merge_leaves(cf_type have, cf_type incoming, size_t step)
{
    cf_type types[CF_CAST_CANDIDATES];
    size_t count = cf_cast_candidates(have, incoming, types), at = 0;

    while (at < step && at + 1 < count &&
           !(holds_all(types[at], have) && holds_all(types[at], incoming)))
        at++;
    return types[at];
}

static int merge(cf_type have, cf_type incoming, size_t step, cf_type *out);

static int merge_child(cf_child *child, const cf_child *incoming, size_t step)
{
    child->required &= incoming && incoming->required;
    if (incoming && cf_type_is_valueless(child->type))
        child->zone = incoming->zone;
    cf_type old = child->type;
    int rc = incoming ? merge(old, incoming->type, step, &child->type) : 0;
    if (rc == 0 && !cf_type_equal(old, child->type))
        rc = cf_metadata_drop_extension(&child->metadata);
    return rc;
}

/* Remakes `have` around other members. */
static int rebuild(cf_type have, bool same_size, const cf_child *members, size_t count,
                   cf_type *out)
{
    if (have.kind != CF_MAP)
        return cf_type_nest(same_size ? have.kind : CF_LIST, members, count,
                            same_size ? have.nested->size : 0, out);
    cf_child entries = *have.nested->children;
    int rc = cf_type_nest(CF_STRUCT, members, count, 0, &entries.type);
    return rc < 0 ? rc : cf_type_nest(CF_MAP, &entries, 1, 0, out);
}

/* The type with the fields of both, whose leaves have each widened by at most `step` candidates. */
static int merge(cf_type have, cf_type incoming, size_t step, cf_type *out)
{
    if (!same_shape(have, incoming)) {
        *out = merge_leaves(have, incoming, step);
        return 0;
    }
    const cf_nested *own = members_of(have), *other = members_of(incoming);
    cf_child *members = malloc(((size_t)own->count + other->count + 1) * sizeof *members);
    size_t count = 0;
    int rc = members ? 0 : -ENOMEM;
    for (uint32_t i = 0; rc == 0 && i < own->count; i++) {
        int twin = match(have, i, incoming);
        members[count] = own->children[i];
        rc = merge_child(&members[count++], twin < 0 ? NULL : &other->children[twin], step);
    }
    for (uint32_t i = 0; rc == 0 && i < other->count; i++) {
        if (match(incoming, i, have) < 0) {
            members[count] = other->children[i];
            members[count++].required = false;
        }
    }
    bool same_size = have.kind == incoming.kind && have.nested->size == incoming.nested->size;
    if (rc == 0)
        rc = rebuild(have, same_size || have.kind != CF_FIXED_LIST || step == 0, members, count,
                     out);
    free(members);
    return rc;
}

size_t cf_nested_candidates(cf_type have, cf_type incoming, cf_type out[CF_CAST_CANDIDATES])
{
    size_t count = 0;

    out[0] = have;
    for (size_t step = 0; same_shape(have, incoming) && step < CF_CAST_CANDIDATES; step++) {
        if (merge(have, incoming, step, &out[count]) < 0)
            break;
        count += count == 0 || !cf_type_equal(out[count], out[count - 1]);
    }
    return CF_MAX(count, 1);
}
