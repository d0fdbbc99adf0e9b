#include "src/diff/columns.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/cast.h"

static const cf_type string_type = {.kind = CF_STRING};

static cf_type type_of_cells(const cf_field *field)
{
    return cf_diff_is_blob(field) ? string_type : field->type;
}

bool cf_diff_columns_widen(cf_diff_columns *columns, size_t at)
{
    cf_diff_column *column = &columns->each[at];
    const cf_field *old = column->fields[CF_JOIN_OLD], *new = column->fields[CF_JOIN_NEW];
    cf_type types[CF_CAST_CANDIDATES + 2] = {type_of_cells(new ? new : old)};
    size_t count = 1;

    if (old && new && !cf_type_equal(type_of_cells(old), types[0])) {
        /* Text that merely reads as a number, such as 007, is not that number. */
        if (cf_cast_keeps_sort(type_of_cells(old), types[0]) || cf_type_is_valueless(types[0]))
            count = cf_cast_candidates(types[0], type_of_cells(old), types);
        else
            count = 0;
        types[count++] = string_type;
        types[count++] = (cf_type){.kind = CF_BINARY};
    }
    if (column->tried == count)
        return false;
    cf_field *field = &columns->schema.fields[at];
    field->type = types[column->tried++];
    if (field->type.kind != CF_TIMESTAMPTZ)
        field->zone[0] = '\0';
    return true;
}

static void describe(const cf_field *old, const cf_field *new, cf_buf *out)
{
    char from[CF_TYPE_NAME_MAX], to[CF_TYPE_NAME_MAX];

    if (!old)
        cf_buf_printf(out, "column %s added (%s)\n", new->name, cf_type_name(new->type, to));
    if (!new)
        cf_buf_printf(out, "column %s removed (%s)\n", old->name, cf_type_name(old->type, from));
    if (old && new &&strcmp(old->name, new->name) != 0)
        cf_buf_printf(out, "column %s renamed to %s\n", old->name, new->name);
    if (old && new && !cf_type_equal(old->type, new->type))
        cf_buf_printf(out, "column %s changed from %s to %s\n", new->name,
                      cf_type_name(old->type, from), cf_type_name(new->type, to));
    if (old && new && old->zone[0] && new->zone[0] && strcmp(old->zone, new->zone) != 0)
        cf_buf_printf(out, "column %s changed its time zone from %s to %s\n", new->name, old->zone,
                      new->zone);
}

static int add(cf_diff_columns *columns, const cf_field *old, const cf_field *new, cf_buf *changes)
{
    size_t at = columns->schema.count;

    columns->each[at] = (cf_diff_column){.fields = {old, new}};
    describe(old, new, changes);
    int rc = cf_schema_add(&columns->schema, new ? new : old);
    if (rc == 0)
        cf_diff_columns_widen(columns, at);
    return changes->failed ? -ENOMEM : rc;
}

/* The column that `field`, of the schema `own`, is in `other`: by name, or else it was renamed. */
static const cf_field *counterpart(const cf_field *field, const cf_schema *own,
                                   const cf_schema *other, bool one_dataset)
{
    const cf_field *found = cf_schema_find(other, field->name);

    if (found || !one_dataset)
        return found;
    found = cf_schema_find_id(other, field->id);
    return found && !cf_schema_find(own, found->name) ? found : NULL;
}

int cf_diff_columns_pair(cf_diff_columns *columns, cf_buf *changes, cf_error *err)
{
    cf_snapshot *from = columns->sides[CF_JOIN_OLD], *to = columns->sides[CF_JOIN_NEW];
    const cf_schema *old = cf_snapshot_schema(from), *new = cf_snapshot_schema(to);
    bool one_dataset =
        cf_snapshot_version(from)->dataset == cf_snapshot_version(to)->dataset &&
        strcmp(cf_store_path(cf_snapshot_store(from)), cf_store_path(cf_snapshot_store(to))) == 0;

    columns->each = calloc(old->count + new->count + 1, sizeof *columns->each);
    int rc = columns->each ? 0 : -ENOMEM;
    for (size_t i = 0; rc == 0 && i < new->count; i++)
        rc = add(columns, counterpart(&new->fields[i], new, old, one_dataset), &new->fields[i],
                 changes);
    for (size_t i = 0; rc == 0 && i < old->count; i++)
        if (!counterpart(&old->fields[i], old, new, one_dataset))
            rc = add(columns, &old->fields[i], NULL, changes);
    return cf_check(err, rc);
}

void cf_diff_columns_free(cf_diff_columns *columns)
{
    cf_schema_free(&columns->schema);
    free(columns->each);
}
