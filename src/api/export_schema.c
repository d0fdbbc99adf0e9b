#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/api/export.h"
#include "src/format/arrow/type.h"

/* A consumer may move a child out, so each owns its text. */
static void release_field(struct ArrowSchema *field)
{
    free(field->private_data);
    field->release = NULL;
}

static void release_struct(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    release_field(schema);
}

static int export_field(const cf_field *field, struct ArrowSchema *out)
{
    size_t name_size = strlen(field->name) + 1;
    char *text = malloc(CF_ARROW_FORMAT_MAX + name_size);

    if (!text)
        return -ENOMEM;
    cf_arrow_type_format(field, text);
    *out = (struct ArrowSchema){.format = text,
                                .name = memcpy(text + CF_ARROW_FORMAT_MAX, field->name, name_size),
                                .flags = ARROW_FLAG_NULLABLE,
                                .release = release_field,
                                .private_data = text};
    return 0;
}

int cf_export_schema(const cf_schema *schema, struct ArrowSchema *out, cf_error *err)
{
    struct ArrowSchema *fields = calloc(schema->count + 1, sizeof *fields + sizeof(void *));

    *out = (struct ArrowSchema){0};
    if (!fields)
        return cf_check(err, -ENOMEM);
    *out = (struct ArrowSchema){.format = "+s",
                                .name = "",
                                .children = (struct ArrowSchema **)(fields + schema->count),
                                .release = release_struct,
                                .private_data = fields};
    for (size_t i = 0; i < schema->count; i++) {
        if (export_field(&schema->fields[i], &fields[i]) < 0) {
            out->release(out);
            return cf_check(err, -ENOMEM);
        }
        out->children[out->n_children++] = &fields[i];
    }
    return 0;
}
