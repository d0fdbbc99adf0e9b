#include "src/format/text/columns.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* "" is an empty string, except where every value is quoted, and in a column file. */
static bool holds_empty_string(const cf_columns *columns, uint32_t traits)
{
    cf_escapes escapes = columns->syntax.escapes;

    if (!(traits & CF_IS_EMPTY) || escapes == CF_BACKSLASHED)
        return false;
    return escapes == CF_VERBATIM || (traits & CF_IS_BARE) || !(traits & CF_CLASSES);
}

/* Whether NA alone leaves a column without a type, for later appends to set. That is so in a new
 * table and where the column has none yet; a column that is written or added by itself is taken at
 * its word. */
static bool awaits_values(const cf_columns *columns, const cf_column *column)
{
    const cf_schema *target = columns->options->target;
    const char *name = columns->schema.fields[column - columns->each].name;

    return columns->syntax.escapes == CF_DOUBLED && (column->evidence.traits & CF_IS_NULL_WORD) &&
           (!target || !target->count || cf_schema_find(target, name));
}

static cf_column_plan plan_of(const cf_columns *columns, const cf_column *column,
                              const cf_locale *locale)
{
    uint32_t traits = column->evidence.traits;
    cf_column_plan plan = cf_infer_plan(column, locale);
    uint32_t values = CF_CLASSES | (awaits_values(columns, column) ? 0 : CF_IS_NULL_WORD);

    if (column->rule != CF_INFERRED || cf_type_is_nested(plan.type))
        return plan;
    if (holds_empty_string(columns, traits))
        plan.type = (cf_type){.kind = CF_STRING};
    else if (!(traits & values))
        plan.type = column->given;
    return plan;
}

/* Whether cells with such traits, which `old` read without a misfit, may read otherwise now. */
static bool differs(cf_column_plan old, cf_column_plan new, uint32_t traits)
{
    if (!cf_type_equal(old.type, new.type))
        return true;
    return cf_type_width(new.type) &&
           (old.groups != new.groups || (old.order && old.order != new.order) ||
            (traits & new.barred & ~old.barred));
}

static bool replan(cf_columns *columns)
{
    const cf_source_options *options = columns->options;
    cf_locale locale = {.order = options->date_order, .point = options->point};
    bool changed = false;

    if (columns->syntax.escapes == CF_DOUBLED)
        locale.delimiter = columns->syntax.delimiter;
    for (size_t i = 0; i < columns->schema.count; i++)
        locale.marks |= cf_infer_marks(&columns->each[i]);
    columns->marks = locale.marks;
    for (size_t i = 0; i < columns->schema.count; i++) {
        cf_column *column = &columns->each[i];
        cf_column_plan plan = plan_of(columns, column, &locale);
        changed |= differs(column->plan, plan, plan.traits);
        column->plan = plan;
        columns->schema.fields[i].type = plan.type;
    }
    return changed;
}

int cf_columns_learn(cf_columns *columns, const cf_conversion *from)
{
    bool more = false;

    for (size_t i = 0; i < from->batch.count; i++) {
        int rc = cf_infer_merge(&columns->each[i].evidence, &from->columns[i].evidence);
        if (rc < 0)
            return rc;
        more |= rc;
    }
    return more && replan(columns);
}

int cf_columns_count(cf_columns *columns, cf_conversion *from)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < from->batch.count; i++)
        rc = cf_census_take(&columns->censuses[i], from, i);
    return rc;
}

void cf_columns_recount(cf_columns *columns)
{
    memset(columns->censuses, 0, columns->schema.count * sizeof *columns->censuses);
}

static int list_names(const cf_schema *schema, cf_names *out)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        rc = cf_names_add(out, schema->fields[i].name, strlen(schema->fields[i].name));
    return rc;
}

/* A column made through the mount may have a name that a header's would be trimmed of. A name that
 * cleaning gave to another column stays with that one. */
static void keep_exact_name(const cf_names *given, size_t at, const cf_names *existing,
                            cf_schema *schema)
{
    cf_bytes name = cf_names_at(given, at);
    char exact[CF_NAME_MAX + 1] = "";

    if (cf_names_find(existing, name.at, name.left) == existing->count)
        return;
    memcpy(exact, name.at, name.left);
    if (strcmp(exact, schema->fields[at].name) != 0 && !cf_schema_find(schema, exact))
        memcpy(schema->fields[at].name, exact, sizeof exact);
}

static int follow_target(cf_columns *columns, const cf_names *given)
{
    const cf_schema *target = columns->options->target;
    cf_names names = {0};
    int rc = target ? list_names(target, &names) : 0;

    for (size_t i = 0; rc == 0 && names.count && i < columns->schema.count; i++) {
        cf_field *field = &columns->schema.fields[i];
        keep_exact_name(given, i, &names, &columns->schema);
        size_t at = cf_names_find(&names, field->name, strlen(field->name));
        if (at == names.count || target->fields[at].type.kind == CF_BLOB)
            continue;
        memcpy(field->zone, target->fields[at].zone, sizeof field->zone);
        columns->each[i].given = target->fields[at].type;
        if (!cf_type_is_valueless(columns->each[i].given))
            columns->each[i].rule = CF_EXISTING;
    }
    cf_names_free(&names);
    return rc;
}

/* The column with a name, or else the one that the file gives it; or names->count. */
static size_t find_column(const cf_columns *columns, const cf_names *names, const char *name)
{
    const cf_field *field = cf_schema_find(&columns->schema, name);

    return field ? (size_t)(field - columns->schema.fields)
                 : cf_names_find(names, name, strlen(name));
}

int cf_columns_name(cf_columns *columns, const cf_names *names, cf_error *err)
{
    const cf_source_options *options = columns->options;
    cf_column *each = realloc(columns->each, (names->count + 1) * sizeof *each);

    if (each)
        columns->each = each;
    free(columns->censuses);
    columns->censuses = calloc(names->count + 1, sizeof *columns->censuses);
    if (!each || !columns->censuses)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < names->count; i++) {
        if (i >= columns->schema.count)
            each[i] = (cf_column){0};
        each[i].rule = CF_INFERRED;
        each[i].given = (cf_type){0};
    }
    int rc = cf_names_clean(names, &columns->schema, NULL, err);
    if (rc < 0 || (rc = cf_check(err, follow_target(columns, names))) < 0)
        return rc;
    for (size_t i = 0; i < options->type_count; i++) {
        size_t at = find_column(columns, names, options->types[i].column);
        if (at < names->count) {
            each[at].rule = CF_FORCED;
            each[at].given = options->types[i].type;
        }
    }
    replan(columns);
    return 0;
}

int cf_columns_check_types(const cf_columns *columns, const cf_names *names, cf_error *err)
{
    for (size_t i = 0; i < columns->options->type_count; i++) {
        const char *name = columns->options->types[i].column;
        if (find_column(columns, names, name) == names->count)
            return cf_fail(err, -EINVAL, "--type names column \"%s\", which the file lacks",
                           cf_excerpt_of(name, strlen(name)).text);
    }
    return 0;
}

void cf_columns_start_afresh(cf_columns *columns)
{
    for (size_t i = 0; i < columns->schema.count; i++) {
        columns->each[i] = (cf_column){0};
        columns->schema.fields[i].zone[0] = '\0';
    }
    replan(columns);
}

void cf_columns_free(cf_columns *columns)
{
    cf_schema_free(&columns->schema);
    free(columns->each);
    free(columns->censuses);
}
