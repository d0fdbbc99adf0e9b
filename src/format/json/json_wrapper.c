#include "src/format/json/json_wrapper.h"

#include <errno.h>
#include <string.h>

#include "src/format/json/json_parser.h"
#include "src/format/report.h"

#define PATH_DEPTH 8
#define LIST_BYTES 200

typedef struct probe {
    const cf_source_options *options;
    uint64_t at;    /* bytes so far */
    uint64_t since; /* where the last object in an array started */
    unsigned depth;
    unsigned objects; /* how many of the open brackets, from the outermost, are braces */
    bool in_string, escaped, closed;
    bool plain; /* the text is no wrapper */

    cf_buf word;              /* the start of the last string that may be a key */
    cf_buf path;              /* the keys that lead here, joined by dots */
    size_t stems[PATH_DEPTH]; /* its length at each depth */
    uint64_t opened;          /* where an array at `path` has just opened, or 0 */

    size_t count; /* of arrays of objects */
    uint64_t offset;
    cf_buf found, keys; /* those, and the outermost keys, as lists */
} probe;

static void list(cf_buf *to, const cf_buf *word)
{
    if (to->len < LIST_BYTES)
        cf_buf_printf(to, "%s%s", to->len ? ", " : "", cf_excerpt_of(word->data, word->len).text);
}

static bool is_on_path(const probe *p)
{
    return p->depth == p->objects && p->depth < PATH_DEPTH;
}

static void take_key(probe *p)
{
    const cf_source_options *options = p->options;

    p->path.len = p->stems[p->depth - 1];
    if (p->depth > 1)
        cf_buf_byte(&p->path, '.');
    cf_buf_add(&p->path, p->word.data, p->word.len);
    if (p->depth == 1)
        list(&p->keys, &p->word);
    p->stems[p->depth] = p->path.len;
    /* An array that a column would take is a value. */
    p->plain |= cf_buf_printf(&p->path, "%s", "") < 0 ||
                (!options->records && options->target &&
                 cf_schema_find(options->target, (const char *)p->path.data));
}

static void take_array(probe *p, uint8_t first)
{
    const char *wanted = p->options->records;

    if (wanted ? p->path.data && !strcmp(wanted, (const char *)p->path.data) : first == '{') {
        p->offset = p->opened;
        p->count++;
        list(&p->found, &p->path);
    }
    p->opened = 0;
}

static void take_mark(probe *p, uint8_t byte)
{
    p->plain |= p->closed || (p->depth == 0 && byte != '{') || p->depth > CF_JSON_DEPTH_MAX;
    if (p->plain)
        return;
    if (p->opened)
        take_array(p, byte);
    if (byte == '"') {
        p->in_string = true;
        p->word.len = 0;
    } else if (byte == ':' && is_on_path(p)) {
        take_key(p);
    } else if (byte == '[') {
        p->opened = is_on_path(p) ? p->at : 0;
        p->depth++;
    } else if (byte == '{') {
        if (p->depth == p->objects + 1)
            p->since = p->at;
        p->objects += p->depth++ == p->objects;
    } else if (byte == ']' || byte == '}') {
        p->closed = --p->depth == 0;
        p->objects = CF_MIN(p->objects, p->depth);
    }
}

static void scan(probe *p, const cf_buf *text)
{
    for (size_t i = 0; i < text->len && !p->plain; i++, p->at++) {
        uint8_t byte = text->data[i];
        if (!p->in_string) {
            if (!cf_json_is_space(byte))
                take_mark(p, byte);
            continue;
        }
        p->in_string = p->escaped || byte != '"';
        p->escaped = !p->escaped && byte == '\\';
        if (p->in_string && p->word.len < CF_NAME_MAX && is_on_path(p))
            cf_buf_byte(&p->word, byte);
    }
    p->plain |= p->at - p->since > CF_RECORD_MAX;
}

static int conclude(const probe *p, uint64_t *offset, cf_buf *report, cf_error *err)
{
    const char *wanted = p->options->records;
    size_t count = p->plain || !p->closed ? 0 : p->count;

    if (p->word.failed || p->path.failed || p->found.failed || p->keys.failed)
        return cf_check(err, -ENOMEM);
    if (count == 0 && wanted)
        return cf_fail(err, -EINVAL,
                       "the JSON is not one whole object with an array at \"%s\"; check --records",
                       cf_excerpt_of(wanted, strlen(wanted)).text);
    if (count > 1)
        return cf_fail(err, -EINVAL,
                       "the JSON is one object with %zu arrays of objects (%s); name one with "
                       "--records, or give --format jsonl to import it as one row",
                       count, (const char *)p->found.data);
    *offset = count ? p->offset : 0;
    if (!count || wanted)
        return 0;
    return cf_check(err, cf_buf_printf(report,
                                       "read the rows under %s, and skipped the rest of an object "
                                       "with %s (--format jsonl reads it as one row)\n",
                                       (const char *)p->found.data, (const char *)p->keys.data));
}

int cf_json_find_wrapped(cf_json_splitter *splitter, const cf_source_options *options,
                         uint64_t *offset, cf_buf *report, cf_error *err)
{
    probe p = {.options = options};
    cf_buf *text = &splitter->rest;
    int rc = 1;

    while (rc > 0) {
        scan(&p, text);
        splitter->line += cf_json_count_lines(text->data, text->len);
        text->len = 0;
        rc = p.plain ? 0 : cf_json_splitter_read(splitter, text, splitter->line, 0, err);
    }
    if (rc == 0)
        rc = conclude(&p, offset, report, err);
    cf_buf_free(&p.word);
    cf_buf_free(&p.path);
    cf_buf_free(&p.found);
    cf_buf_free(&p.keys);
    return rc;
}
