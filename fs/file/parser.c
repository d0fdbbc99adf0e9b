#include "fs/file/parser.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/cancel.h"

struct cf_parser {
    cf_store *store;
    char dataset[CF_NAME_MAX + 1], name[PATH_MAX];
    cf_import_spec spec;
    cf_buf key_text, key; /* the names, and pointers to them */
    cf_spool *bytes;
    pthread_t thread;
    bool started, running;
    /* The thread's results, which others may read once it is `done`. */
    atomic_bool done;
    int rc;
    cf_error err;
    cf_import *import;
};

cf_expect cf_parser_expect_replace(int64_t dataset, int64_t version)
{
    return (cf_expect){.dataset = dataset, .version = version, .same = CF_SAME_VALUES};
}

cf_source_options cf_parser_options(const cf_fs *fs, const char *name, cf_write_mode mode)
{
    cf_header header = mode == CF_WRITE_APPEND ? CF_HEADER_IF_NAMED : CF_HEADER_FIRST;

    return (cf_source_options){
        .name = name,
        .format = name ? CF_SOURCE_AUTO : CF_SOURCE_TEXT,
        .header = name ? header : CF_HEADER_NONE,
        .nested = fs->nested,
        .directory = cf_store_folder(fs->store, CF_FOLDER_TMP),
    };
}

static int set_key(cf_parser *parser, const char *list)
{
    int rc = cf_buf_printf(&parser->key_text, "%s", list);

    if (rc == 0)
        rc = cf_column_list_split((char *)parser->key_text.data, &parser->key);
    parser->spec.mode = CF_WRITE_MERGE;
    parser->spec.key = (const char *const *)parser->key.data;
    parser->spec.key_count = parser->key.len / sizeof *parser->spec.key;
    return rc;
}

int cf_parser_new(cf_request *request, const cf_resolved *target, const char *name,
                  cf_write_mode mode, cf_spool *bytes, cf_parser **out)
{
    cf_parser *parser = *out = calloc(1, sizeof *parser);

    if (!parser)
        return cf_check(&request->err, -ENOMEM);
    parser->store = request->fs->store;
    snprintf(parser->dataset, sizeof parser->dataset, "%s", target->dataset);
    snprintf(parser->name, sizeof parser->name, "%s", name ? name : "");
    parser->spec = (cf_import_spec){
        mode, bytes, .options = cf_parser_options(request->fs, name ? parser->name : NULL, mode)};
    parser->bytes = bytes;
    if (!target->key || set_key(parser, target->key) == 0)
        return 0;
    cf_parser_free(parser);
    *out = NULL;
    return cf_check(&request->err, -ENOMEM);
}

static void stage(cf_parser *parser)
{
    cf_import_free(parser->import);
    parser->import = NULL;
    parser->rc = cf_import_prepare(parser->store, parser->dataset, &parser->spec, &parser->import,
                                   &parser->err);
    parser->done = true;
}

static bool is_stopped(void *parser)
{
    return cf_spool_is_cancelled(((cf_parser *)parser)->bytes);
}

static void *stage_aside(void *parser)
{
    cf_cancel_hook hook = {.cancelled = is_stopped, .context = parser};

    cf_cancel_set(&hook);
    stage(parser);
    cf_cancel_set(NULL);
    return NULL;
}

void cf_parser_free(cf_parser *parser)
{
    if (!parser)
        return;
    if (parser->running) {
        cf_spool_cancel(parser->bytes);
        pthread_join(parser->thread, NULL);
    }
    cf_spool_rewind(parser->bytes);
    cf_import_free(parser->import);
    cf_buf_free(&parser->key_text);
    cf_buf_free(&parser->key);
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
        parser->running = pthread_create(&parser->thread, NULL, stage_aside, parser) == 0;
    parser->started = true;
    return parser->done && !cf_spool_is_cancelled(parser->bytes) ? outcome(request, parser) : 0;
}

int cf_parser_finish(cf_request *request, cf_parser *parser)
{
    cf_spool_finish(parser->bytes);
    while (parser->running) {
        struct timespec until = cf_deadline(CF_POLL_MS);
        parser->running = pthread_timedjoin_np(parser->thread, NULL, &until) != 0;
        if (cf_cancelled())
            return cf_cancel_check(&request->err);
    }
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
