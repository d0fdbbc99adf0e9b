/* The types of text are known only at its end. So the table starts with those of each file's first
 * rows, which mostly hold. At the first that does not, all the text is read through once, and the
 * table restarts with the final types. */
#include "src/format/many/many.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/cast.h"
#include "src/base/cancel.h"
#include "src/format/many/member.h"
#include "src/format/many/partition.h"
#include "src/format/many/unify.h"
#include "src/format/report.h"
#include "src/table/write/widen.h"

typedef struct source {
    cf_member member;
    cf_schema schema;  /* its own types; `cap` is 0 where the fields are the previous file's */
    unsigned restarts; /* before its final rows */
} source;

typedef struct many_reader {
    cf_reader reader;
    cf_source_options options;
    cf_buf *report;
    source *sources;
    size_t count;
    cf_partitions partitions;
    cf_unified table;
    bool settled; /* every file's types are final */

    size_t at;         /* the file being read */
    unsigned restarts; /* of that file */
    cf_batch rows;
    cf_buf types;       /* of cf_source_type, for that file */
    cf_buf said, notes; /* the report of that file, and of those before */
    cf_names noted;
} many_reader;

static int fail_in(const source *file, int rc, cf_error *err)
{
    const char *path = file->member.file->path;

    return cf_fail_in(err, rc, "%s", strcmp(path, "-") ? path : "standard input");
}

static bool same_columns(const cf_schema *a, const cf_schema *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (strcmp(a->fields[i].name, b->fields[i].name) != 0 ||
            !cf_type_equal(a->fields[i].type, b->fields[i].type))
            return false;
    return a->count == b->count;
}

/* ---- Finding the types ---- */

static void forget_schema(source *file)
{
    if (file->schema.cap)
        cf_schema_free(&file->schema);
    file->schema = (cf_schema){0};
}

/* Typed files mostly have the columns of the one before, and are read only once for them. */
static int keep_schema(many_reader *self, source *file)
{
    const cf_schema *schema = file->member.reader->schema;
    const source *before = file > self->sources ? file - 1 : NULL;

    forget_schema(file);
    if (!before || !before->member.typed || !same_columns(&before->schema, schema))
        return cf_schema_copy(&file->schema, schema);
    file->schema = before->schema;
    file->schema.cap = 0;
    return 0;
}

/* Reads an open file, to its end if `whole`, and counts its restarts. */
static int read_through(many_reader *self, source *file, bool whole, cf_error *err)
{
    cf_reader *reader = file->member.reader;
    int rc;

    file->restarts = 0;
    while ((rc = cf_cancel_check(err)) == 0 && (rc = reader->next(reader, &self->rows, err)) > 0) {
        file->restarts += rc == CF_READ_RESTART;
        if (rc == CF_READ_BATCH && !whole)
            return 0;
    }
    return rc;
}

static int survey(many_reader *self, cf_error *err)
{
    int rc = 0;

    for (source *file = self->sources; rc == 0 && file < self->sources + self->count; file++) {
        if (file->member.typed)
            continue;
        cf_buf_clear(&self->said);
        if ((rc = cf_cancel_check(err)) == 0)
            rc = cf_member_open(&file->member, &self->options, &self->said, err);
        if (rc == 0 && !file->member.typed && self->count > 1)
            rc = read_through(self, file, self->settled, err);
        if (rc == 0)
            rc = cf_check(err, keep_schema(self, file));
        if (self->count > 1)
            cf_member_close(&file->member);
        fail_in(file, rc, err);
    }
    return rc;
}

static int name_columns(many_reader *self, cf_error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < self->options.column_count; i++)
        rc = cf_unified_name(&self->table, self->options.columns[i], err);
    for (size_t i = 0; rc == 0 && !self->options.column_count && i <= self->count; i++) {
        const cf_schema *schema =
            i < self->count ? &self->sources[i].schema : &self->partitions.schema;
        for (size_t k = 0; rc == 0 && k < schema->count; k++)
            rc = cf_unified_name(&self->table, schema->fields[k].name, err);
    }
    return rc;
}

static int unify(many_reader *self, bool *gave_way, cf_error *err)
{
    cf_unified *table = &self->table;

    cf_unified_free(table);
    int rc = name_columns(self, err);
    for (int typed = 1; typed >= 0; typed--)
        for (const source *file = self->sources; rc == 0 && file < self->sources + self->count;
             file++)
            if (file->member.typed == typed)
                rc = cf_unified_add(table, &file->schema, file->member.file->path, typed, gave_way,
                                    err);
    for (size_t i = 0; rc == 0 && i < table->schema.count; i++) {
        cf_field *field = &table->schema.fields[i];
        const cf_field *key = cf_schema_find(&self->partitions.schema, field->name);
        if (key && cf_type_is_valueless(field->type))
            field->type = key->type;
    }
    return rc;
}

/* Makes the table's types from each file's first rows, or if that will not do, from them all. */
static int find_types(many_reader *self, cf_error *err)
{
    bool gave_way = false;
    int rc = survey(self, err);

    if (rc == 0)
        rc = unify(self, &gave_way, err);
    if (rc < 0 || !gave_way || self->settled)
        return rc;
    self->settled = true;
    return find_types(self, err);
}

/* ---- Reading the rows ---- */

static int restart(many_reader *self)
{
    cf_member_close(&self->sources[self->at].member);
    self->at = 0;
    cf_buf_clear(&self->notes);
    cf_names_free(&self->noted);
    return CF_READ_RESTART;
}

/* A file's types are not those that the table was made from. */
static int correct_types(many_reader *self, cf_error *err)
{
    bool gave_way = false;
    int rc;

    if (self->count > 1) {
        restart(self);
        self->settled = true;
        rc = find_types(self, err);
    } else if ((rc = cf_check(err, keep_schema(self, self->sources))) == 0) {
        rc = unify(self, &gave_way, err);
    }
    return rc < 0 ? rc : CF_READ_RESTART;
}

/* Text whose own type gave way is read as the table's, so that a string keeps its spelling. */
static int open_for_rows(many_reader *self, source *file, cf_error *err)
{
    cf_source_options options = self->options;

    cf_buf_clear(&self->types);
    cf_buf_add(&self->types, options.types, options.type_count * sizeof *options.types);
    for (size_t i = 0; !file->member.typed && i < file->schema.count; i++) {
        const cf_field *own = &file->schema.fields[i];
        const cf_field *wanted = cf_schema_find(&self->table.schema, own->name);
        if (wanted && !cf_type_is_valueless(own->type) &&
            !cf_cast_keeps_sort(own->type, wanted->type))
            cf_buf_add(&self->types, &(cf_source_type){own->name, wanted->type},
                       sizeof(cf_source_type));
    }
    options.types = (const cf_source_type *)self->types.data;
    options.type_count = self->types.len / sizeof *options.types;
    int rc = cf_check(err, self->types.failed ? -ENOMEM : 0);
    if (rc == 0 && options.type_count > self->options.type_count &&
        (rc = cf_member_open(&file->member, &options, &self->said, err)) == 0)
        rc = read_through(self, file, true, err);
    cf_member_close(&file->member);
    cf_buf_clear(&self->said);
    self->restarts = 0;
    return fail_in(file, rc < 0 ? rc : cf_member_open(&file->member, &options, &self->said, err),
                   err);
}

/* Keeps the lines of a file's report that no earlier file had. */
static int keep_notes(many_reader *self, const source *file)
{
    cf_bytes rest = cf_bytes_of(self->said.data, self->said.len);
    int rc = 0;

    if (self->count == 1)
        return cf_buf_add(&self->notes, rest.at, rest.left);
    for (const uint8_t *end; rc == 0 && rest.left && (end = memchr(rest.at, '\n', rest.left));) {
        size_t len = (size_t)(end - rest.at) + 1;
        const uint8_t *line = cf_bytes_take(&rest, len);
        if (cf_names_find(&self->noted, line, len) < self->noted.count ||
            (rc = cf_names_add(&self->noted, line, len)) < 0 || self->noted.count > CF_REPORT_LINES)
            continue;
        cf_escape_line(&self->notes, file->member.file->path, strlen(file->member.file->path));
        rc = cf_buf_printf(&self->notes, ": %.*s", (int)len, line);
    }
    return rc;
}

static int finish(many_reader *self, cf_error *err)
{
    const cf_schema *schema = &self->table.schema;
    size_t lines = 0;

    if (self->noted.count > CF_REPORT_LINES)
        cf_buf_printf(&self->notes, "and %zu more notes\n", self->noted.count - CF_REPORT_LINES);
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = schema->fields[i].name;
        size_t files = cf_unified_files(&self->table, i);
        if (files == self->count || cf_schema_find(&self->partitions.schema, name))
            continue;
        if (files == 0)
            return cf_fail(err, -EINVAL, "--columns: there is no column %s", name);
        if (lines++ < CF_REPORT_LINES)
            cf_buf_printf(&self->notes, "column %s: is in %zu of %zu files, and null in the rest\n",
                          name, files, self->count);
    }
    if (self->notes.len)
        cf_buf_printf(self->report, "%.*s", (int)self->notes.len, self->notes.data);
    return cf_check(err, self->notes.failed || self->report->failed ? -ENOMEM : 0);
}

/* Fills the batch from the file's rows. Returns CF_READ_BATCH, CF_READ_RESTART or -errno. */
static int conform(many_reader *self, source *file, cf_batch *batch, cf_error *err)
{
    const cf_schema *own = file->member.reader->schema, *schema = &self->table.schema;
    int rc = cf_check(err, cf_batch_reset(batch, schema));
    size_t at = 0;

    for (size_t i = 0; rc == 0 && i < own->count; i++) {
        cf_vector *values = &self->rows.columns[i];
        if ((at = cf_unified_find(&self->table, own->fields[i].name)) == schema->count)
            continue;
        if (!cf_type_equal(values->type, schema->fields[at].type)) {
            rc = cf_values_fit(values, schema->fields[at].type, &batch->columns[at], err);
        } else {
            values->type = schema->fields[at].type;
            cf_vector_swap(values, &batch->columns[at]);
        }
        if (rc == -ERANGE && (!self->settled || cf_unified_retry(&self->table, at, values->type))) {
            *err = (cf_error){0};
            return self->settled ? restart(self) : correct_types(self, err);
        }
    }
    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        if (batch->columns[at = i].count == 0)
            rc = cf_partitions_fill(&self->partitions, self->at, schema->fields[i].name,
                                    self->rows.rows, &batch->columns[i], err);
    batch->rows = self->rows.rows;
    if (rc == 0)
        return CF_READ_BATCH;
    cf_fail_in(err, rc == -ERANGE ? -EINVAL : rc, "column %s", schema->fields[at].name);
    return fail_in(file, rc == -ERANGE ? -EINVAL : rc, err);
}

static int next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    many_reader *self = (many_reader *)reader;

    while (self->at < self->count) {
        source *file = &self->sources[self->at];
        int rc = file->member.reader ? 0 : open_for_rows(self, file, err);
        if (rc < 0)
            return rc;
        cf_reader *rows = file->member.reader;
        if ((rc = rows->next(rows, &self->rows, err)) < 0)
            return fail_in(file, rc, err);
        self->restarts += rc == CF_READ_RESTART;
        if (rc != CF_READ_END && self->restarts < file->restarts + (rc == CF_READ_RESTART))
            continue;
        bool expected = self->restarts == file->restarts && rc != CF_READ_RESTART;
        if (!self->settled && (!expected || !same_columns(rows->schema, &file->schema))) {
            file->restarts = self->restarts;
            return correct_types(self, err);
        }
        if (!expected)
            return fail_in(file, cf_fail(err, -EINVAL, "it changed while it was read"), err);
        if (rc == CF_READ_BATCH)
            return conform(self, file, batch, err);
        if ((rc = cf_check(err, keep_notes(self, file))) < 0)
            return rc;
        cf_member_close(&file->member);
        if (++self->at == self->count)
            return finish(self, err);
    }
    return CF_READ_END;
}

static void close_reader(cf_reader *reader)
{
    many_reader *self = (many_reader *)reader;

    for (size_t i = 0; i < self->count; i++) {
        cf_member_free(&self->sources[i].member);
        forget_schema(&self->sources[i]);
    }
    free(self->sources);
    cf_partitions_free(&self->partitions);
    cf_unified_free(&self->table);
    cf_batch_free(&self->rows);
    cf_buf_free(&self->types);
    cf_buf_free(&self->said);
    cf_buf_free(&self->notes);
    cf_names_free(&self->noted);
    free(self);
}

int cf_many_open(const cf_file_listing *listing, const cf_source_options *options, cf_buf *report,
                 cf_reader **out, cf_error *err)
{
    many_reader *self = calloc(1, sizeof *self);
    source *sources = calloc(listing->count, sizeof *sources);

    *out = NULL;
    if (!self || !sources) {
        free(self);
        free(sources);
        return cf_check(err, -ENOMEM);
    }
    *self = (many_reader){{&self->table.schema, next, close_reader},
                          *options,
                          report,
                          sources,
                          .count = listing->count};
    for (size_t i = 0; i < listing->count; i++)
        sources[i].member = (cf_member){.file = &listing->files[i], .fd = -1};
    cf_buf_add(report, listing->notes.data, listing->notes.len);
    int rc = cf_partitions_find(listing, &self->partitions, report, err);
    if (rc == 0)
        rc = find_types(self, err);
    if (rc < 0)
        close_reader(&self->reader);
    else
        *out = &self->reader;
    return rc;
}
