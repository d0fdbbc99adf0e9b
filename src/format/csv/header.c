#include "src/format/csv/header.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "src/format/text/columns.h"

size_t cf_header_target_width(const cf_schema *target)
{
    size_t count = 0;

    for (size_t i = 0; target && i < target->count; i++)
        count += cf_takes_text(&target->fields[i]);
    return count;
}

static int read_cells(const cf_sample *sample, cf_names *names)
{
    const cf_layout *layout = &sample->layout;
    size_t count = cf_grid_width(&sample->grid, layout->first);
    cf_buf scratch = {0};
    cf_cell cell;

    if (layout->spare)
        count = layout->profile.width - layout->spare;
    int rc = layout->row_names ? cf_names_add(names, "", 0) : 0;
    for (size_t i = layout->hashed; rc == 0 && i < count; i++)
        if ((rc = cf_grid_cell(&sample->grid, layout->first, i, &scratch, &cell)) == 0)
            rc = cf_names_add(names, cell.text, cell.len);
    cf_buf_free(&scratch);
    return rc;
}

/* How a row's cells match the target's names. */
typedef struct match {
    size_t named;        /* columns of the target */
    const char *lacking; /* one that is not */
    cf_names names;      /* the cells, spelt as the target spells them */
    cf_buf report;
} match;

static const cf_field *find_in_any_case(const cf_schema *target, const cf_schema *given,
                                        const char *name)
{
    for (size_t i = 0; i < target->count; i++) {
        const cf_field *field = &target->fields[i];
        if (strcasecmp(field->name, name) == 0 && !cf_schema_find(given, field->name))
            return field;
    }
    return NULL;
}

static int match_target(const cf_names *names, const cf_schema *target, match *out)
{
    cf_schema cleaned = {0};
    int rc = cf_names_clean(names, &cleaned, NULL, NULL);

    for (size_t i = 0; rc == 0 && i < names->count; i++) {
        char *name = cleaned.fields[i].name;
        const cf_field *other =
            cf_schema_find(target, name) ? NULL : find_in_any_case(target, &cleaned, name);
        cf_bytes given =
            other ? cf_bytes_of(other->name, strlen(other->name)) : cf_names_at(names, i);
        if (other) {
            cf_buf_printf(&out->report, "took %s for column %s\n", name, other->name);
            memcpy(name, other->name, given.left);
        }
        rc = cf_names_add(&out->names, given.at, given.left);
    }
    for (size_t i = 0; rc == 0 && i < target->count; i++) {
        const cf_field *field = &target->fields[i];
        if (!cf_takes_text(field))
            continue;
        if (cf_schema_find(&cleaned, field->name) ||
            cf_names_find(names, field->name, strlen(field->name)) < names->count)
            out->named++;
        else
            out->lacking = field->name;
    }
    cf_schema_free(&cleaned);
    return rc == -ENOMEM || out->report.failed ? -ENOMEM : 0;
}

/* Whether a first row that may be appended is a header: 1, 0, or a refusal. */
static int judge(const cf_sample *sample, const cf_source_options *options, size_t cells,
                 const match *found, cf_error *err)
{
    const cf_layout *layout = &sample->layout;
    uint64_t line = cf_grid_line(&sample->grid, layout->first, 0);
    size_t width = cf_header_target_width(options->target);

    if (found->named == width)
        return 1;
    if (options->header == CF_HEADER_IF_NAMED && found->named == cells)
        return cf_fail(err, -EINVAL,
                       "line %" PRIu64 " is a header that lacks column %s; name every column, or "
                       "use colfs import --append, which leaves the others null",
                       line, found->lacking);
    if (options->header == CF_HEADER_IF_NAMED)
        return 0;
    if (found->named || cells != width || layout->preamble)
        return found->named || !layout->headless;
    if (layout->like_rows || layout->end == layout->first + 1)
        return 0;
    if (layout->profile.typed)
        return 1;
    return cf_fail(err, -EINVAL,
                   "line %" PRIu64
                   " names none of the dataset's columns; give --no-header if it is "
                   "a row, or --header if it names new columns",
                   line);
}

int cf_header_read(const cf_sample *sample, const cf_source_options *options, cf_names *names,
                   cf_buf *report, cf_error *err)
{
    match found = {0};
    int rc = cf_check(err, read_cells(sample, names));

    if (rc == 0 && (options->header == CF_HEADER_GIVEN || !cf_header_target_width(options->target)))
        rc = !sample->layout.headless;
    else if (rc == 0 && (rc = cf_check(err, match_target(names, options->target, &found))) == 0)
        rc = judge(sample, options, names->count, &found, err);
    if (rc != 1 || found.report.len)
        cf_names_free(names);
    if (rc == 1 && found.report.len) {
        cf_buf_printf(report, "%s", (const char *)found.report.data);
        *names = found.names;
    } else {
        cf_names_free(&found.names);
    }
    cf_buf_free(&found.report);
    return rc;
}

int cf_header_make_up(const cf_schema *target, size_t width, cf_names *names)
{
    char name[32];
    int rc = 0;

    for (size_t i = 0; rc == 0 && target && i < target->count; i++)
        if (cf_takes_text(&target->fields[i]))
            rc = cf_names_add(names, target->fields[i].name, strlen(target->fields[i].name));
    if (names->count)
        return rc;
    while (rc == 0 && names->count < width) {
        int len = snprintf(name, sizeof name, "column_%zu", names->count + 1);
        rc = cf_names_add(names, name, (size_t)len);
    }
    return rc;
}
