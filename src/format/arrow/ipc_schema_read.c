#include <errno.h>
#include <stdio.h>

#include "src/format/arrow/ipc_format.h"
#include "src/format/arrow/ipc_schema.h"
#include "src/format/names.h"

/* Tables and strings may be shared, so a few bytes could describe a vast schema. One may come to so
 * many times its bytes, where a field counts as this many. */
#define EXPANSION_MAX 64
#define FIELD_BYTES 256

typedef struct schema_reader {
    cf_flat *flat;
    uint64_t budget;
    cf_error *err;
} schema_reader;

static char letter(const char *letters, int64_t count, int64_t index)
{
    return index >= 0 && index < count ? letters[index] : '?';
}

static char int_letter(cf_flat *flat, size_t type)
{
    int64_t bits = cf_flat_int(flat, type, 0, 4, 0), index = 0;

    while (index < 4 && bits != 8 << index)
        index++;
    return letter(cf_flat_int(flat, type, 1, 1, 0) ? "csil" : "CSIL", 4, index);
}

static char unit_letter(cf_flat *flat, size_t type, int64_t absent)
{
    return letter("smun", 4, cf_flat_int(flat, type, 0, 2, absent));
}

static void spell_timestamp(cf_flat *flat, size_t type, char *format)
{
    cf_flat_vector zone = cf_flat_list(flat, type, 1, 1);

    snprintf(format, CF_ARROW_FORMAT_MAX, "ts%c:%.*s", unit_letter(flat, type, 0),
             (int)CF_MIN(zone.count, CF_ZONE_NAME_MAX + 1), (const char *)zone.at);
}

/* Spells a member of the Type union as the C data interface would. */
static void spell(cf_flat *flat, int64_t tag, size_t type, char format[CF_ARROW_FORMAT_MAX])
{
    static const char *const plain[CF_IPC_TYPES] = {
        [CF_IPC_NULL] = "n",         [CF_IPC_BINARY] = "z",           [CF_IPC_UTF8] = "u",
        [CF_IPC_BOOL] = "b",         [CF_IPC_INTERVAL] = "ti",        [CF_IPC_LIST] = "+l",
        [CF_IPC_STRUCT] = "+s",      [CF_IPC_UNION] = "+u",           [CF_IPC_MAP] = "+m",
        [CF_IPC_LARGE_BINARY] = "Z", [CF_IPC_LARGE_UTF8] = "U",       [CF_IPC_LARGE_LIST] = "+L",
        [CF_IPC_RUN_END] = "+r",     [CF_IPC_BINARY_VIEW] = "vz",     [CF_IPC_UTF8_VIEW] = "vu",
        [CF_IPC_LIST_VIEW] = "+vl",  [CF_IPC_LARGE_LIST_VIEW] = "+vL"};
    const size_t size = CF_ARROW_FORMAT_MAX;

    if (tag == CF_IPC_INT) {
        snprintf(format, size, "%c", int_letter(flat, type));
    } else if (tag == CF_IPC_FLOAT) {
        snprintf(format, size, "%c", letter("efg", 3, cf_flat_int(flat, type, 0, 2, 0)));
    } else if (tag == CF_IPC_DECIMAL) {
        snprintf(format, size, "d:%d,%d,%d", (int)cf_flat_int(flat, type, 0, 4, 0),
                 (int)cf_flat_int(flat, type, 1, 4, 0), (int)cf_flat_int(flat, type, 2, 4, 128));
    } else if (tag == CF_IPC_DATE) {
        snprintf(format, size, "td%c", letter("Dm", 2, cf_flat_int(flat, type, 0, 2, 1)));
    } else if (tag == CF_IPC_TIME) {
        char unit = unit_letter(flat, type, 1);
        bool agrees = cf_flat_int(flat, type, 1, 4, 32) == (unit == 's' || unit == 'm' ? 32 : 64);
        snprintf(format, size, "tt%c", agrees ? unit : '?');
    } else if (tag == CF_IPC_TIMESTAMP) {
        spell_timestamp(flat, type, format);
    } else if (tag == CF_IPC_DURATION) {
        snprintf(format, size, "tD%c", unit_letter(flat, type, 1));
    } else if (tag == CF_IPC_FIXED_BINARY || tag == CF_IPC_FIXED_LIST) {
        snprintf(format, size, "%sw:%d", tag == CF_IPC_FIXED_LIST ? "+" : "",
                 (int)cf_flat_int(flat, type, 0, 4, 0));
    } else if (tag > 0 && tag < CF_IPC_TYPES) {
        snprintf(format, size, "%s", plain[tag]);
    } else {
        snprintf(format, size, "number %d", (int)tag);
    }
}

static int spend(schema_reader *in, uint64_t bytes)
{
    if (in->flat->failed || bytes > in->budget)
        return cf_arrow_damaged(in->err, "the schema is unreadable");
    in->budget -= bytes;
    return 0;
}

static int read_metadata(schema_reader *in, size_t table, unsigned field, const cf_metadata **out)
{
    cf_flat_vector pairs = cf_flat_list(in->flat, table, field, 4);
    cf_buf bytes = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < 2 * pairs.count; i++) {
        cf_flat_vector text =
            cf_flat_list(in->flat, cf_flat_table_at(in->flat, pairs, i / 2), i % 2, 1);
        if ((rc = spend(in, text.count + 1)) == 0)
            rc = cf_check(in->err, cf_buf_sized(&bytes, text.at, text.count));
    }
    if (rc == 0)
        rc = cf_check(in->err, cf_metadata_make(bytes.data, bytes.len, out));
    cf_buf_free(&bytes);
    return rc;
}

static int read_field(schema_reader *in, size_t table, unsigned depth, cf_arrow_array *array)
{
    char format[CF_ARROW_FORMAT_MAX], index_format[2] = "i";
    cf_flat *flat = in->flat;
    cf_flat_vector name = cf_flat_list(flat, table, CF_IPC_FIELD_NAME, 1);
    cf_flat_vector children = cf_flat_list(flat, table, CF_IPC_FIELD_CHILDREN, 4);
    size_t encoding = cf_flat_table(flat, table, CF_IPC_FIELD_ENCODING);
    size_t index = cf_flat_table(flat, encoding, CF_IPC_ENCODING_INDEX);
    int64_t id = cf_flat_int(flat, encoding, CF_IPC_ENCODING_ID, 8, 0);
    cf_arrow_array *values = NULL;

    spell(flat, cf_flat_int(flat, table, CF_IPC_FIELD_TAG, 1, 0),
          cf_flat_table(flat, table, CF_IPC_FIELD_TYPE), format);
    if (index)
        index_format[0] = int_letter(flat, index);
    array->field.required = cf_flat_int(flat, table, CF_IPC_FIELD_NULLABLE, 1, 0) == 0;
    name.count = depth ? name.count : 0;
    int rc = depth > 2 * CF_TYPE_DEPTH_MAX ? cf_arrow_too_deep(in->err)
                                           : spend(in, name.count + children.count * FIELD_BYTES);
    if (rc == 0)
        rc = cf_arrow_array_begin(array, cf_bytes_of(name.at, name.count), encoding != 0,
                                  children.count, &values, in->err);
    for (size_t i = 0; rc == 0 && i < children.count; i++)
        rc = read_field(in, cf_flat_table_at(flat, children, i), depth + 1, &values->children[i]);
    if (rc == 0 &&
        (rc = read_metadata(in, table, CF_IPC_FIELD_METADATA, &array->field.metadata)) == 0)
        rc = cf_arrow_array_settle(array, format, index_format, in->err);
    if (array->dictionary)
        array->dictionary->id = id;
    return rc;
}

static int read_column(schema_reader *in, size_t table, cf_arrow_array *array, cf_field *field,
                       cf_buf *report)
{
    char name[CF_TYPE_NAME_MAX];
    int rc = read_field(in, table, 0, array);

    if (rc < 0)
        return cf_fail_in(in->err, rc, "column %s", field->name);
    cf_arrow_array_field(array, field);
    uint32_t width = (array->dictionary ? &array->dictionary->values : array)->type.width;
    if (report && cf_type_is_number(field->type) && width != cf_type_width(field->type))
        rc = cf_buf_printf(report, "column %s: %u-bit values are stored as %s\n", field->name,
                           8 * width, cf_type_name(field->type, name));
    return cf_check(in->err, rc);
}

static int read_names(cf_flat *flat, cf_flat_vector fields, cf_schema *out, cf_buf *report,
                      cf_error *err)
{
    cf_names names = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < fields.count; i++) {
        cf_flat_vector name =
            cf_flat_list(flat, cf_flat_table_at(flat, fields, i), CF_IPC_FIELD_NAME, 1);
        /* Fields may share one long string, which is too long well before this. */
        rc = cf_check(err, cf_names_add(&names, name.at, CF_MIN(name.count, 16 * CF_NAME_MAX)));
    }
    if (rc == 0 && flat->failed)
        rc = cf_arrow_damaged(err, "the schema is unreadable");
    if (rc == 0)
        rc = cf_names_clean(&names, out, report, err);
    cf_names_free(&names);
    return rc;
}

int cf_ipc_schema_read(cf_flat *flat, size_t table, cf_arrow_record *record, cf_buf *report,
                       cf_error *err)
{
    schema_reader in = {flat, EXPANSION_MAX * (uint64_t)flat->len, err};
    cf_flat_vector fields = cf_flat_list(flat, table, CF_IPC_SCHEMA_FIELDS, 4);

    if (cf_flat_int(flat, table, CF_IPC_SCHEMA_ENDIANNESS, 2, 0) != 0)
        return cf_fail(err, -EINVAL, "big-endian Arrow data is not supported; save it again here");
    int rc = spend(&in, 0);
    if (rc == 0 && (rc = cf_arrow_record_init(record, fields.count, err)) == 0)
        rc = read_names(flat, fields, &record->schema, report, err);
    for (size_t i = 0; rc == 0 && i < fields.count; i++)
        rc = read_column(&in, cf_flat_table_at(flat, fields, i), &record->arrays[i],
                         &record->schema.fields[i], report);
    return rc < 0 ? rc
                  : read_metadata(&in, table, CF_IPC_SCHEMA_METADATA, &record->schema.metadata);
}

int cf_ipc_schema_decode(const uint8_t *bytes, size_t len, cf_schema *out, cf_error *err)
{
    size_t prefix = len >= 8 && cf_flat_load(bytes, 4) == CF_IPC_CONTINUATION ? 8 : CF_MIN(len, 4);
    cf_flat flat = {bytes + prefix, len - prefix, false};
    size_t root = cf_flat_root(&flat);
    cf_arrow_record record = {0};

    flat.failed |= cf_flat_int(&flat, root, CF_IPC_MESSAGE_KIND, 1, 0) != CF_IPC_SCHEMA;
    int rc = cf_ipc_schema_read(&flat, cf_flat_table(&flat, root, CF_IPC_MESSAGE_HEADER), &record,
                                NULL, err);
    if (rc == 0)
        rc = cf_check(err, cf_schema_copy(out, &record.schema));
    cf_arrow_record_free(&record);
    return rc;
}
