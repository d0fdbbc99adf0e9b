/* Schemas, and the names they may hold. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "codec/text/parse.h"
#include "src/base/batch.h"

#define FEWEST_INDEXED 32

enum { LEAVING = 1, FIELD_METADATA = 2 };
/* Added to the stored count of fields. */
#define SCHEMA_METADATA (UINT64_C(1) << 32)

int cf_schema_insert(cf_schema *schema, size_t at, const cf_field *field)
{
    cf_field copy = *field; /* It may lie in the array that moves. */

    if (schema->count == schema->cap) {
        size_t cap = schema->cap * 2 + 4;
        cf_field *fields = realloc(schema->fields, cap * sizeof *fields);
        if (!fields)
            return -ENOMEM;
        schema->fields = fields;
        schema->cap = cap;
    }
    at = CF_MIN(at, schema->count);
    memmove(&schema->fields[at + 1], &schema->fields[at], (schema->count++ - at) * sizeof copy);
    schema->fields[at] = copy;
    return 0;
}

int cf_schema_add(cf_schema *schema, const cf_field *field)
{
    return cf_schema_insert(schema, schema->count, field);
}

int cf_schema_copy(cf_schema *to, const cf_schema *from)
{
    int rc = 0;

    to->count = 0;
    to->metadata = from->metadata;
    for (size_t i = 0; rc == 0 && i < from->count; i++)
        rc = cf_schema_add(to, &from->fields[i]);
    return rc;
}

void cf_schema_remove(cf_schema *schema, size_t at)
{
    schema->count--;
    memmove(&schema->fields[at], &schema->fields[at + 1], (schema->count - at) * sizeof(cf_field));
}

/* The index is two tables of so many slots, for names and then ids. A slot has a position, from 1.
 */
static size_t slot_count(const cf_schema *schema)
{
    return 2 * schema->count;
}

static uint16_t *name_slot(const cf_schema *schema, const char *name)
{
    size_t at = XXH3_64bits(name, strlen(name)) % slot_count(schema);

    while (schema->index[at] && strcmp(schema->fields[schema->index[at] - 1].name, name) != 0)
        at = (at + 1) % slot_count(schema);
    return &schema->index[at];
}

static uint16_t *id_slot(const cf_schema *schema, uint32_t id)
{
    uint16_t *slots = schema->index + slot_count(schema);
    size_t at = XXH3_64bits(&id, sizeof id) % slot_count(schema);

    while (slots[at] && schema->fields[slots[at] - 1].id != id)
        at = (at + 1) % slot_count(schema);
    return &slots[at];
}

static cf_field *field_in(const cf_schema *schema, const uint16_t *slot)
{
    return *slot ? &schema->fields[*slot - 1] : NULL;
}

void cf_schema_index(cf_schema *schema)
{
    if (schema->count < FEWEST_INDEXED || schema->count > UINT16_MAX ||
        !(schema->index = calloc(2 * slot_count(schema), sizeof *schema->index)))
        return;
    for (size_t i = 0; i < schema->count; i++) {
        *name_slot(schema, schema->fields[i].name) = (uint16_t)(i + 1);
        *id_slot(schema, schema->fields[i].id) = (uint16_t)(i + 1);
    }
}

cf_field *cf_schema_find(const cf_schema *schema, const char *name)
{
    /* Names mostly come in schema order, as from a listing, so a search starts at the last hit. */
    static _Thread_local size_t last;

    if (schema->index)
        return field_in(schema, name_slot(schema, name));
    for (size_t left = schema->count, i = last; left > 0; left--, i++) {
        i = i < schema->count ? i : 0;
        if (strcmp(schema->fields[i].name, name) == 0)
            return &schema->fields[last = i];
    }
    return NULL;
}

const cf_field *cf_schema_find_struct(const cf_schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->count; i++) {
        const cf_field *field = &schema->fields[i];
        size_t len = field->type.kind == CF_STRUCT ? strlen(field->name) : 0;
        if (len && strncmp(name, field->name, len) == 0 && name[len] == '.')
            return field;
    }
    return NULL;
}

cf_field *cf_schema_find_id(const cf_schema *schema, uint32_t id)
{
    /* Ids mostly run in schema order. Where a gap spoils that, they are still asked for in it. */
    static _Thread_local size_t last;
    size_t guess = schema->count ? id - schema->fields[0].id : 0;

    if (guess < schema->count && schema->fields[guess].id == id)
        return &schema->fields[guess];
    if (schema->index)
        return field_in(schema, id_slot(schema, id));
    for (size_t left = schema->count, i = last; left > 0; left--, i++) {
        i = i < schema->count ? i : 0;
        if (schema->fields[i].id == id)
            return &schema->fields[last = i];
    }
    return NULL;
}

bool cf_schema_has_blobs(const cf_schema *schema)
{
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].type.kind == CF_BLOB)
            return true;
    return false;
}

void cf_schema_free(cf_schema *schema)
{
    free(schema->fields);
    free(schema->index);
    *schema = (cf_schema){0};
}

int cf_schema_retype(cf_schema *schema, cf_field *field, cf_type type)
{
    /* An equal type may lack the names, zones and metadata that the field's has. */
    if (cf_type_equal(field->type, type))
        return 0;
    if (!cf_type_is_valueless(field->type) &&
        (cf_schema_forget_types(schema) < 0 || cf_metadata_drop_extension(&field->metadata) < 0))
        return -ENOMEM;
    field->type = type;
    if (type.kind != CF_TIMESTAMPTZ)
        field->zone[0] = '\0';
    return 0;
}

int cf_schema_forget_types(cf_schema *schema)
{
    return cf_metadata_drop(&schema->metadata, "pandas");
}

void cf_field_encode(const cf_field *field, cf_buf *out)
{
    cf_buf_varint(out, field->id);
    cf_type_encode(field->type, out);
    cf_buf_byte(out, field->delta_depth);
    cf_buf_byte(out, (field->leaving ? LEAVING : 0) | (field->metadata ? FIELD_METADATA : 0));
    cf_buf_sized(out, field->name, strlen(field->name));
    cf_buf_sized(out, field->zone, strlen(field->zone));
    if (field->metadata)
        cf_metadata_encode(field->metadata, out);
}

bool cf_field_decode(cf_bytes *in, cf_field *out)
{
    *out = (cf_field){.id = (uint32_t)cf_bytes_bounded(in, UINT32_MAX)};
    if (!cf_type_decode(in, &out->type) || out->type.kind == CF_FLOAT16)
        return false;
    out->delta_depth = cf_bytes_byte(in);
    uint64_t flags = cf_bytes_bounded(in, LEAVING | FIELD_METADATA);
    out->leaving = flags & LEAVING;
    cf_bytes_text(in, out->name, sizeof out->name);
    cf_bytes_text(in, out->zone, sizeof out->zone);
    if (flags & FIELD_METADATA)
        out->metadata = cf_metadata_decode(in);
    return !in->failed;
}

int cf_schema_encode(const cf_schema *schema, cf_buf *out)
{
    cf_buf_varint(out, schema->count | (schema->metadata ? SCHEMA_METADATA : 0));
    if (schema->metadata)
        cf_metadata_encode(schema->metadata, out);
    for (size_t i = 0; i < schema->count; i++)
        cf_field_encode(&schema->fields[i], out);
    return out->failed ? -ENOMEM : 0;
}

int cf_schema_decode(cf_bytes *in, cf_schema *out)
{
    uint64_t head = cf_bytes_varint(in), count = head & ~SCHEMA_METADATA;
    cf_field field;
    int rc = 0;

    out->count = 0;
    out->metadata = head & SCHEMA_METADATA ? cf_metadata_decode(in) : NULL;
    while (rc == 0 && out->count < count)
        rc = cf_field_decode(in, &field) ? cf_schema_add(out, &field) : -EBADMSG;
    return in->failed ? -EBADMSG : rc;
}

int cf_name_check(const char *what, const char *name, cf_error *err)
{
    size_t len = strlen(name);

    if (len > CF_NAME_MAX)
        return cf_fail(err, -ENAMETOOLONG, "%s name \"%.40s...\" passes the limit of %d bytes",
                       what, name, CF_NAME_MAX);
    if (len == 0)
        return cf_fail(err, -EINVAL, "a %s needs a name", what);
    if (name[0] == '.' || name[len - 1] == '~')
        return cf_fail(err, -EINVAL, "%s name \"%s\" must not start with . or end in ~", what,
                       name);
    if (cf_utf8_prefix(name, len) != len)
        return cf_fail(err, -EINVAL, "a %s name must be UTF-8", what);
    for (size_t i = 0; i < len; i++)
        if (name[i] == '/' || (uint8_t)name[i] < 0x20 || name[i] == 0x7f)
            return cf_fail(err, -EINVAL, "%s name \"%s\" must not hold / or a control character",
                           what, name);
    return 0;
}
