#include "src/format/parquet/write/metadata.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/format/arrow/ipc_schema.h"
#include "src/format/parquet/format.h"

static void put_pair(cf_buf *out, cf_bytes key, cf_bytes value)
{
    cf_thrift_writer pair = {out, 0};

    cf_thrift_put_binary(&pair, CF_PQ_PAIR_KEY, key.at, key.left);
    cf_thrift_put_binary(&pair, CF_PQ_PAIR_VALUE, value.at, value.left);
    cf_thrift_end(&pair);
}

static bool is_text(cf_bytes bytes)
{
    return cf_utf8_prefix(bytes.at, bytes.left) == bytes.left;
}

/* Spark and Avro trust their own copy of the schema over the file's, and columns may have changed
 * since. Such pairs, and those that are not text, travel only inside the Arrow schema. */
static bool is_for_footer(cf_bytes key, cf_bytes value)
{
    static const char *const prefixes[] = {"org.apache.spark.", "parquet.", "avro.",
                                           "ARROW:", CF_PARQUET_EXACT_KEY};

    for (size_t i = 0; i < CF_COUNT(prefixes); i++)
        if (key.left >= strlen(prefixes[i]) && !memcmp(key.at, prefixes[i], strlen(prefixes[i])))
            return false;
    return is_text(key) && is_text(value);
}

static void put_schema(cf_buf *out, const char *key, const cf_schema *schema)
{
    cf_buf message = {0}, text = {0};

    if (cf_ipc_schema_encode(schema, &message) == 0 && cf_buf_reserve(&text, 2 * message.len) == 0)
        text.len = (size_t)EVP_EncodeBlock(text.data, message.data, (int)message.len);
    put_pair(out, cf_bytes_of(key, strlen(key)), cf_bytes_of(text.data, text.len));
    out->failed |= text.len == 0;
    cf_buf_free(&message);
    cf_buf_free(&text);
}

/* Turns fixed lists into lists, dropping metadata that may name an extension of the old type. */
static int loosen(cf_type *type, const cf_metadata **metadata)
{
    const cf_nested *nested = type->nested;
    cf_child *children = nested ? malloc(nested->count * sizeof *children) : NULL;
    int rc = 0;

    if (!children)
        return nested ? -ENOMEM : 0;
    for (uint32_t i = 0; rc == 0 && i < nested->count; i++) {
        children[i] = nested->children[i];
        rc = loosen(&children[i].type, &children[i].metadata);
    }
    if (rc == 0)
        rc = cf_type_nest(type->kind == CF_FIXED_LIST ? CF_LIST : type->kind, children,
                          nested->count, 0, type);
    if (type->nested != nested)
        *metadata = NULL;
    free(children);
    return rc;
}

/* Arrow's reader fails on a null where the schema has a fixed list. It is told of a list instead,
 * and the true schema goes under a key of our own. */
static void put_schemas(cf_buf *out, const cf_schema *schema, const cf_buf *gaps)
{
    cf_schema loose = {0};
    int rc = cf_schema_copy(&loose, schema);

    for (size_t i = 0; rc == 0 && i < gaps->len; i++)
        if (gaps->data[i])
            rc = loosen(&loose.fields[i].type, &loose.fields[i].metadata);
    out->failed |= rc < 0;
    put_schema(out, CF_PARQUET_ARROW_KEY, &loose);
    if (gaps->len)
        put_schema(out, CF_PARQUET_EXACT_KEY, schema);
    cf_schema_free(&loose);
}

void cf_parquet_put_metadata(cf_thrift_writer *file, const cf_schema *schema, const cf_buf *gaps)
{
    size_t count = gaps->len ? 2 : 1;
    cf_buf pairs = {0};

    for (cf_bytes in = cf_metadata_pairs(schema->metadata); in.left > 0;) {
        cf_bytes key = cf_bytes_sized(&in), value = cf_bytes_sized(&in);
        if (is_for_footer(key, value)) {
            put_pair(&pairs, key, value);
            count++;
        }
    }
    put_schemas(&pairs, schema, gaps);
    cf_thrift_put_list(file, CF_PQ_FILE_METADATA, CF_THRIFT_STRUCT, count);
    cf_buf_add(file->out, pairs.data, pairs.len);
    file->out->failed |= pairs.failed;
    cf_buf_free(&pairs);
}
