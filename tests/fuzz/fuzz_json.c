/* JSON Lines, and JSON arrays and wrappers with nested types. A line that the fast path takes must
 * give the parser's cells. */
#include <stdlib.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/format/json/json_fast_path.h"
#include "src/format/json/json_parser.h"
#include "tests/support/source.h"

/* The keys are those of the last line that the parser took. */
static void compare(cf_json_parser *parser, cf_bytes line, cf_buf *keys)
{
    cf_buf cells = {0}, members = {0};
    cf_names names = {0};
    cf_grid grid = {0};
    int width = cf_json_fast_path(keys, line, &grid);
    int rc = cf_json_parse_object(parser, line, &cells, &members, NULL);
    const cf_json_member *member = (const cf_json_member *)members.data;
    size_t count = rc == 0 ? members.len / sizeof *member : 0;

    if (width > 0 &&
        (count != (size_t)width || parser->taken != line.left || cells.len != grid.text.len ||
         memcmp(cells.data, grid.text.data, cells.len) != 0))
        abort();
    for (size_t i = 0; i < count; i++) {
        if (width > 0 && member[i].end != ((const uint32_t *)grid.ends.data)[i])
            abort();
        cf_names_add(&names, member[i].key, CF_MIN(member[i].key_len, CF_NAME_MAX));
    }
    if (count)
        cf_json_fast_path_keys(&names, keys);
    cf_names_free(&names);
    cf_grid_free(&grid);
    cf_buf_free(&cells);
    cf_buf_free(&members);
}

static void compare_lines(const uint8_t *data, size_t size)
{
    cf_json_parser parser = {0};
    cf_buf text = {0}, keys = {0};

    cf_buf_add(&text, data, cf_utf8_prefix(data, size));
    for (size_t start = 0, at = 0; at < text.len; at++) {
        if (text.data[at] != '\n')
            continue;
        if (text.data[start] == '{' && text.data[at - 1] == '}')
            compare(&parser, cf_bytes_of(text.data + start, at - start), &keys);
        start = at + 1;
    }
    cf_json_parser_free(&parser);
    cf_buf_free(&text);
    cf_buf_free(&keys);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    test_source_fuzz(data, size, (cf_source_options){.format = CF_SOURCE_JSONL});
    test_source_fuzz(data, size, (cf_source_options){.format = CF_SOURCE_JSON, .nested = true});
    compare_lines(data, size);
    return 0;
}
