/* The input is read as a type's name, and as a format of Arrow's C data interface. A type that is
 * taken must be valid, and come back from its own spelling. */
#include <stdlib.h>
#include <string.h>

#include "src/format/arrow/type.h"

static void check_name(const char *text)
{
    char name[CF_TYPE_NAME_MAX];
    cf_type type, again;

    if (cf_type_parse(text, &type) == 0 &&
        (cf_type_parse(cf_type_name(type, name), &again) < 0 || !cf_type_equal(type, again)))
        abort();
}

static void check_format(const char *text)
{
    char format[CF_ARROW_FORMAT_MAX];
    cf_field field = {0}, again = {0};
    cf_arrow_type type;

    cf_arrow_index_parse(text, &type, NULL);
    if (cf_arrow_type_parse(text, &type, &field, NULL) < 0 || cf_type_is_nested(field.type))
        return;
    cf_child column = cf_arrow_column(&field);
    cf_arrow_type_format(&column, format);
    if (!cf_type_is_valid(field.type) || cf_arrow_type_parse(format, &type, &again, NULL) < 0 ||
        !cf_type_equal(field.type, again.type) || strcmp(field.zone, again.zone) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);

    check_name(text);
    check_format(text);
    free(text);
    return 0;
}
