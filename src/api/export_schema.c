/* A schema as an ArrowSchema. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/api/export.h"
#include "src/format/arrow/type.h"

/* A consumer may move a child out, so each node owns its text and the room for its children. */
static void release_node(struct ArrowSchema *node)
{
    for (int64_t i = 0; i < node->n_children; i++)
        if (node->children[i]->release)
            node->children[i]->release(node->children[i]);
    free(node->private_data);
    node->release = NULL;
}

static char *put_int32(char *to, size_t value)
{
    return mempcpy(to, &(int32_t){(int32_t)value}, sizeof(int32_t));
}

static void put_metadata(char *to, const cf_metadata *metadata)
{
    to = put_int32(to, cf_metadata_count(metadata));
    for (cf_bytes pairs = cf_metadata_pairs(metadata); pairs.left;) {
        cf_bytes text = cf_bytes_sized(&pairs);
        to = mempcpy(put_int32(to, text.left), text.at, text.left);
    }
}

/* Makes a node whose children are all released. */
static int export_node(const cf_child *field, size_t count, struct ArrowSchema *out)
{
    size_t name_size = strlen(field->name) + 1;
    size_t metadata_size =
        4 + 8 * cf_metadata_count(field->metadata) + cf_metadata_pairs(field->metadata).left;
    struct ArrowSchema *children = calloc(1, count * (sizeof *children + sizeof(void *)) +
                                                 metadata_size + CF_ARROW_FORMAT_MAX + name_size);

    if (!children)
        return -ENOMEM;
    struct ArrowSchema **links = (struct ArrowSchema **)(children + count);
    char *metadata = (char *)(links + count), *format = metadata + metadata_size;
    for (size_t i = 0; i < count; i++)
        links[i] = &children[i];
    put_metadata(metadata, field->metadata);
    cf_arrow_type_format(field, format);
    *out =
        (struct ArrowSchema){.format = format,
                             .name = memcpy(format + CF_ARROW_FORMAT_MAX, field->name, name_size),
                             .metadata = field->metadata ? metadata : NULL,
                             .flags = field->required ? 0 : ARROW_FLAG_NULLABLE,
                             .n_children = (int64_t)count,
                             .children = links,
                             .release = release_node,
                             .private_data = children};
    return 0;
}

static int export_field(const cf_child *field, struct ArrowSchema *out)
{
    const cf_nested *nested = field->type.nested;
    int rc = export_node(field, nested ? nested->count : 0, out);

    for (uint32_t i = 0; rc == 0 && nested && i < nested->count; i++)
        rc = export_field(&nested->children[i], out->children[i]);
    return rc;
}

int cf_export_schema(const cf_schema *schema, struct ArrowSchema *out, cf_error *err)
{
    const cf_child record = {"", "", {.kind = CF_STRUCT}, true, schema->metadata};

    *out = (struct ArrowSchema){0};
    int rc = export_node(&record, schema->count, out);
    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        cf_child column = cf_arrow_column(&schema->fields[i]);
        rc = export_field(&column, out->children[i]);
    }
    if (rc < 0 && out->release)
        out->release(out);
    return cf_check(err, rc);
}
