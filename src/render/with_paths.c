#include "src/render/with_paths.h"

#include <errno.h>
#include <stdlib.h>

#include "codec/nested/shred.h"
#include "src/blob/entry.h"
#include "src/query/scan.h"

typedef struct path_reader {
    cf_reader reader;
    cf_schema schema;
    cf_reader *rows; /* with `path` as one more column */
    cf_batch batch;
    cf_shredded tree;
} path_reader;

/* Takes the cells' memory. */
static int pair_up(cf_shredded *tree, cf_vector *cells, const cf_vector *paths, cf_vector *out)
{
    int rc = cf_shredded_reset(tree, out->type);

    for (uint32_t row = 0; rc == 0 && row < cells->count; row++)
        rc = cf_shredded_push(tree, 1, cf_vector_is_null(cells, row));
    if (rc < 0 || (rc = cf_vector_append(&tree->children[1].vector, paths, 0, paths->count)) < 0)
        return rc;
    cells->type = tree->children[0].vector.type;
    cf_vector_swap(&tree->children[0].vector, cells);
    return cf_assemble(tree, out);
}

static int next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    path_reader *self = (path_reader *)reader;
    int rc = self->rows->next(self->rows, &self->batch, err);

    if (rc != CF_READ_BATCH)
        return rc;
    cf_vector *from = self->batch.columns;
    rc = cf_batch_reset(batch, &self->schema);
    for (size_t i = 0; rc == 0 && i < self->schema.count; i++) {
        if (self->rows->schema->fields[i].type.kind == CF_BLOB)
            rc = pair_up(&self->tree, &from[i], &from[self->schema.count], &batch->columns[i]);
        else
            cf_vector_swap(&from[i], &batch->columns[i]);
    }
    batch->rows = self->batch.rows;
    return rc < 0 ? cf_check(err, rc) : CF_READ_BATCH;
}

static void close_reader(cf_reader *reader)
{
    path_reader *self = (path_reader *)reader;

    cf_reader_close(self->rows);
    cf_schema_free(&self->schema);
    cf_batch_free(&self->batch);
    cf_shredded_free(&self->tree);
    free(self);
}

static int open_rows(path_reader *self, cf_view *view, cf_error *err)
{
    cf_schema *schema = &self->schema;
    cf_view *wider = NULL;
    const cf_field *path;
    int rc = cf_snapshot_field(cf_view_snapshot(view), CF_PATH_COLUMN, &path, err);

    if (rc < 0 || (rc = cf_check(err, cf_schema_add(schema, path))) < 0)
        return rc;
    rc = cf_view_project(view, schema->fields, schema->count--, &wider, err);
    if (rc == 0)
        rc = cf_scan_open(wider, &(cf_scan_options){.batch_rows = CF_PAGE_ROWS}, &self->rows, err);
    cf_view_close(wider);
    return rc;
}

int cf_scan_with_paths(cf_view *view, cf_reader **out, cf_error *err)
{
    static const cf_child pair[] = {{.name = "bytes", .type.kind = CF_BINARY},
                                    {.name = CF_PATH_COLUMN, .type.kind = CF_STRING}};
    path_reader *self = calloc(1, sizeof *self);

    *out = NULL;
    if (!self)
        return cf_check(err, -ENOMEM);
    self->reader = (cf_reader){&self->schema, next, close_reader};
    int rc = cf_check(err, cf_schema_copy(&self->schema, cf_view_schema(view)));
    if (rc == 0)
        rc = open_rows(self, view, err);
    for (size_t i = 0; rc == 0 && i < self->schema.count; i++) {
        cf_type *type = &self->schema.fields[i].type;
        if (type->kind == CF_BLOB)
            rc = cf_check(err, cf_type_nest(CF_STRUCT, pair, CF_COUNT(pair), 0, type));
    }
    if (rc < 0)
        close_reader(&self->reader);
    else
        *out = &self->reader;
    return rc;
}
