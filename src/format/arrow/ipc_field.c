#include "src/format/arrow/ipc_field.h"

#include <stdio.h>

#include "src/format/arrow/buffer.h"
#include "src/format/arrow/ipc_format.h"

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
    static const char *const plain[CF_IPC_TYPES] = {[CF_IPC_NULL] = "n",
                                                    [CF_IPC_BINARY] = "z",
                                                    [CF_IPC_UTF8] = "u",
                                                    [CF_IPC_BOOL] = "b",
                                                    [CF_IPC_INTERVAL] = "ti",
                                                    [CF_IPC_LIST] = "+l",
                                                    [CF_IPC_STRUCT] = "+s",
                                                    [CF_IPC_UNION] = "+u",
                                                    [CF_IPC_FIXED_LIST] = "+w",
                                                    [CF_IPC_MAP] = "+m",
                                                    [CF_IPC_DURATION] = "tD",
                                                    [CF_IPC_LARGE_BINARY] = "Z",
                                                    [CF_IPC_LARGE_UTF8] = "U",
                                                    [CF_IPC_LARGE_LIST] = "+L",
                                                    [CF_IPC_RUN_END] = "+r",
                                                    [CF_IPC_BINARY_VIEW] = "vz",
                                                    [CF_IPC_UTF8_VIEW] = "vu",
                                                    [CF_IPC_LIST_VIEW] = "+vl",
                                                    [CF_IPC_LARGE_LIST_VIEW] = "+vL"};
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
    } else if (tag == CF_IPC_FIXED_BINARY) {
        snprintf(format, size, "w:%d", (int)cf_flat_int(flat, type, 0, 4, 0));
    } else if (tag > 0 && tag < CF_IPC_TYPES) {
        snprintf(format, size, "%s", plain[tag]);
    } else {
        snprintf(format, size, "number %d", (int)tag);
    }
}

int cf_arrow_field_read(cf_flat *flat, size_t table, cf_arrow_field *out, cf_field *field,
                        cf_error *err)
{
    char format[CF_ARROW_FORMAT_MAX], index_format[2] = "i";
    size_t encoding = cf_flat_table(flat, table, CF_IPC_FIELD_ENCODING);
    size_t index = cf_flat_table(flat, encoding, CF_IPC_ENCODING_INDEX);

    spell(flat, cf_flat_int(flat, table, CF_IPC_FIELD_TAG, 1, 0),
          cf_flat_table(flat, table, CF_IPC_FIELD_TYPE), format);
    out->encoded = encoding != 0;
    out->id = cf_flat_int(flat, encoding, CF_IPC_ENCODING_ID, 8, 0);
    if (index)
        index_format[0] = int_letter(flat, index);
    if (flat->failed)
        return cf_arrow_damaged(err, "the schema is unreadable");
    int rc = cf_arrow_type_parse(format, &out->values, field, err);
    return rc < 0 ? rc : cf_arrow_index_parse(index_format, &out->indices, err);
}
