#include "fs/file/parser.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct cf_parser {
    cf_store *store;
    char dataset[CF_NAME_MAX + 1], name[PATH_MAX];
    cf_write_mode mode;
    cf_source_options options;
    cf_spool *bytes;
    pthread_t thread;
    bool started, running;
    /* The thread's results, which others may read once it is `done`. */
    atomic_bool done;
    int rc;
    cf_error err;
    cf_import *import;
};

cf_source_options cf_parser_options(cf_store *store, const char *name, cf_write_mode mode)
{
    cf_header header = mode == CF_WRITE_APPEND ? CF_HEADER_IF_NAMED : CF_HEADER_FIRST;

    return (cf_source_options){
        .name = name,
        .format = name ? CF_SOURCE_AUTO : CF_SOURCE_TEXT,
        .header = name ? header : CF_HEADER_NONE,
        .directory = cf_store_folder(store, CF_FOLDER_TMP),
    };
}

int cf_parser_new(cf_request *request, const char *dataset, const char *name, cf_write_mode mode,
                  cf_spool *bytes, cf_parser **out)
{
    cf_parser *parser = *out = calloc(1, sizeof *parser);

    if (!parser)
        return cf_check(&request->err, -ENOMEM);
    parser->store = request->fs->store;
    snprintf(parser->dataset, sizeof parser->dataset, "%s", dataset);
    snprintf(parser->name, sizeof parser->name, "%s", name ? name : "");
    parser->mode = mode;
    parser->options = cf_parser_options(parser->store, name ? parser->name : NULL, mode);
    parser->bytes = bytes;
    return 0;
}

static void *stage(void *context)
{
    cf_parser *parser = context;

    cf_import_free(parser->import);
    parser->import = NULL;
    cf_import_spec spec = {parser->mode, parser->bytes, .options = parser->options};
    parser->rc =
        cf_import_prepare(parser->store, parser->dataset, &spec, &parser->import, &parser->err);
    parser->done = true;
    return NULL;
}

static void join(cf_parser *parser)
{
    if (parser->running)
        pthread_join(parser->thread, NULL);
    parser->running = false;
}

void cf_parser_free(cf_parser *parser)
{
    if (!parser)
        return;
    if (parser->running)
        cf_spool_cancel(parser->bytes);
    join(parser);
    cf_spool_rewind(parser->bytes);
    cf_import_free(parser->import);
    free(parser);
}

static int outcome(cf_request *request, const cf_parser *parser)
{
    if (parser->rc < 0)
        request->err = parser->err;
    return parser->rc;
}

int cf_parser_poll(cf_request *request, cf_parser *parser)
{
    /* Without a thread, the commit does the work. */
    if (!parser->started)
        parser->running = pthread_create(&parser->thread, NULL, stage, parser) == 0;
    parser->started = true;
    return parser->done && !cf_spool_is_cancelled(parser->bytes) ? outcome(request, parser) : 0;
}

int cf_parser_finish(cf_request *request, cf_parser *parser)
{
    cf_spool_finish(parser->bytes);
    join(parser);
    /* The writer went back over bytes that the thread had read. */
    if (!parser->done || cf_spool_is_cancelled(parser->bytes)) {
        cf_spool_rewind(parser->bytes);
        stage(parser);
    }
    return outcome(request, parser);
}

int cf_parser_commit(cf_request *request, cf_parser *parser, cf_change *change)
{
    return cf_change_commit(change, cf_change_import(change, parser->import, &request->err),
                            &request->err);
}
