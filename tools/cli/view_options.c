#include "tools/cli/view_options.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/cli/terminal.h"

#define READ_BYTES (1U << 16)

int cf_view_options_file(cf_call *call, const char *path, cf_buf *out)
{
    bool piped = strcmp(path, "-") == 0;
    int fd = piped ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC), rc = 0;
    size_t start = out->len;
    ssize_t got = fd < 0 ? -1 : 1;

    while (got > 0 && (rc = cf_check(&call->err, cf_buf_reserve(out, READ_BYTES))) == 0) {
        got = read(fd, out->data + out->len, READ_BYTES);
        out->len += got > 0 ? (size_t)got : 0;
    }
    if (got < 0)
        rc = cf_fail_errno(&call->err, "cannot read %s", path);
    if (fd >= 0 && !piped)
        close(fd);
    if (rc == 0 && memchr(out->data + start, 0, out->len - start))
        return cf_fail(&call->err, -EINVAL, "%s is not UTF-8 text: it holds a NUL byte", path);
    return rc;
}

static int add_stage(cf_call *call, cf_view_options *options, cf_view_stage_kind kind,
                     const char *text)
{
    int rc = cf_buf_add(&options->stages, &(cf_view_stage){kind, text}, sizeof(cf_view_stage));

    options->spec.stages = (const cf_view_stage *)options->stages.data;
    options->spec.stage_count = options->stages.len / sizeof(cf_view_stage);
    return cf_check(&call->err, rc);
}

int cf_view_options_add(cf_call *call, cf_view_options *options, cf_view_stage_kind kind,
                        cf_buf *text)
{
    if (cf_buf_byte(text, 0) < 0 || cf_buf_add(&options->texts, text, sizeof *text) < 0) {
        cf_buf_free(text);
        return cf_check(&call->err, -ENOMEM);
    }
    const char *kept = (const char *)text->data;
    *text = (cf_buf){0};
    return add_stage(call, options, kind, kept);
}

static int add_where_in(cf_call *call, cf_view_options *options, const char *word)
{
    const char *equals = strchr(word, '=');
    cf_buf text = {0};

    if (!equals || equals == word || !equals[1])
        return cf_call_misuse(call, "--where-in takes COLUMN=FILE, not %s", word);
    cf_buf_add(&text, word, (size_t)(equals + 1 - word));
    int rc = cf_view_options_file(call, equals + 1, &text);
    if (rc == 0)
        rc = cf_view_options_add(call, options, CF_VIEW_WHERE_IN, &text);
    cf_buf_free(&text);
    return rc;
}

static int add_or(cf_call *call, cf_view_options *options, const char *predicate)
{
    size_t count = options->spec.stage_count;

    if (count == 0 || options->spec.stages[count - 1].kind > CF_VIEW_WHERE_IN)
        return cf_call_misuse(call, "--or must follow --where, --where-in or another --or");
    int rc = add_stage(call, options, CF_VIEW_WHERE, CF_VIEW_OR);
    return rc < 0 ? rc : add_stage(call, options, CF_VIEW_WHERE, predicate);
}

int cf_view_options_read(cf_call *call, cf_view_options *out)
{
    const cf_given *given = (const cf_given *)call->given.data;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < call->given.len / sizeof *given; i++) {
        const char *name = given[i].option->name, *value = given[i].value;
        if (strcmp(name, "where") == 0)
            rc = add_stage(call, out, CF_VIEW_WHERE, value);
        else if (strcmp(name, "or") == 0)
            rc = add_or(call, out, value);
        else if (strcmp(name, "where-in") == 0)
            rc = add_where_in(call, out, value);
        else if (strcmp(name, "range") == 0)
            rc = add_stage(call, out, CF_VIEW_RANGE, value);
        else if (strcmp(name, "sample") == 0)
            rc = add_stage(call, out, CF_VIEW_SAMPLE, value);
    }
    return rc;
}

static int say_notes(cf_call *call, cf_view *view)
{
    cf_buf notes = {0};
    int rc = cf_view_notes(view, &notes, &call->err);
    char *rest = notes.len ? (char *)notes.data : NULL;

    for (char *line; rc == 0 && (line = strsep(&rest, "\n")) && *line;)
        cf_say("%s", line);
    cf_buf_free(&notes);
    return rc;
}

int cf_view_options_open(cf_call *call, const cf_view_options *options, cf_view **out)
{
    cf_view_spec spec = options->spec;
    cf_buf names = {0};
    int64_t version = 0;
    int rc = cf_call_names(call, "columns", &names);

    *out = NULL;
    spec.columns = (const char *const *)names.data;
    spec.column_count = names.len / sizeof *spec.columns;
    if (rc == 0)
        rc = cf_call_check_version(call, cf_call_text(call, "version"));
    if (rc == 0)
        rc = cf_call_open(call, cf_locate_dataset, CF_STORE_READ_ONLY);
    if (rc == 0)
        rc = cf_call_version(call, cf_call_text(call, "version"), &version);
    if (rc == 0)
        rc = cf_view_open(call->store, call->location.dataset, version, &spec, out, &call->err);
    cf_buf_free(&names);
    return rc < 0 ? rc : say_notes(call, *out);
}

void cf_view_options_free(cf_view_options *options)
{
    cf_buf *texts = (cf_buf *)options->texts.data;

    for (size_t i = 0; i < options->texts.len / sizeof *texts; i++)
        cf_buf_free(&texts[i]);
    cf_buf_free(&options->texts);
    cf_buf_free(&options->stages);
    *options = (cf_view_options){0};
}
