#include "src/format/json/json_parser.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Where a block is listed; for NULL, a free place. */
static void **place_of(cf_json_parser *parser, const void *block)
{
    for (size_t i = 0; i < CF_JSON_BLOCKS; i++)
        if (parser->blocks[i] == block)
            return &parser->blocks[i];
    longjmp(parser->escape, 1);
}

static void *resize(void *context, void *block, size_t size)
{
    cf_json_parser *parser = context;
    void **place = place_of(parser, block), *moved = realloc(block, size);

    if (!moved)
        longjmp(parser->escape, 1);
    return *place = moved;
}

static void *allocate(void *context, size_t size)
{
    return resize(context, NULL, size);
}

static void release(void *context, void *block)
{
    *place_of(context, block) = NULL;
    free(block);
}

static int parse(cf_json_parser *parser, const uint8_t *text, size_t len, cf_error *err)
{
    if (!parser->handle) {
        yajl_alloc_funcs memory = {allocate, resize, release, parser};
        parser->handle = yajl_alloc(parser->callbacks, &memory, parser->context);
        yajl_config(parser->handle, yajl_allow_multiple_values, 1);
        /* The text is known to be UTF-8. */
        yajl_config(parser->handle, yajl_dont_validate_strings, 1);
    }
    yajl_status status = yajl_parse(parser->handle, text, len);
    if (status != yajl_status_error)
        return status == yajl_status_ok ? 0 : -ECANCELED;
    const char *cause = (const char *)yajl_get_error(parser->handle, 0, NULL, 0);
    parser->taken = yajl_get_bytes_consumed(parser->handle);
    return cf_fail(err, -EINVAL, "%.*s", (int)strcspn(cause, "\n"), cause);
}

int cf_json_parse(cf_json_parser *parser, const uint8_t *text, size_t len, cf_error *err)
{
    if (setjmp(parser->escape))
        return cf_check(err, -ENOMEM);
    return parse(parser, text, len, err);
}

void cf_json_parser_reset(cf_json_parser *parser)
{
    for (size_t i = 0; i < CF_JSON_BLOCKS; i++) {
        free(parser->blocks[i]);
        parser->blocks[i] = NULL;
    }
    parser->handle = NULL;
}
