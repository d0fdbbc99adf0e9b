/* From a predicate's text to its edges. */
#include "src/query/predicate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "codec/text/parse.h"
#include "src/query/literal.h"

typedef enum op { EQ, NE, LT, LE, GT, GE, PREFIX, IN, IS_NULL, NOT_NULL } op;

typedef struct spelling {
    const char *text;
    op op;
} spelling;

/* Where one spelling starts another, the longer comes first. */
static const spelling spellings[] = {{"=", EQ},
                                     {"!=", NE},
                                     {"<>", NE},
                                     {"<=", LE},
                                     {"<", LT},
                                     {">=", GE},
                                     {">", GT},
                                     {".eq.", EQ},
                                     {".ne.", NE},
                                     {".lt.", LT},
                                     {".le.", LE},
                                     {".gt.", GT},
                                     {".ge.", GE},
                                     {".in.", IN},
                                     {".prefix.", PREFIX},
                                     {".null", IS_NULL},
                                     {".notnull", NOT_NULL}};

/* Takes one character, or one of the three escapes. */
static char take_char(const char **text)
{
    static const char *const escapes[] = {"/%2F", ",%2C", "%%25"};

    for (size_t i = 0; **text == '%' && i < CF_COUNT(escapes); i++)
        if (strncasecmp(*text, escapes[i] + 1, 3) == 0) {
            *text += 3;
            return escapes[i][0];
        }
    return *(*text)++;
}

int cf_column_list_split(char *list, cf_buf *names)
{
    char *to = list;

    for (const char *at = list;; at++) {
        cf_buf_add(names, &to, sizeof to);
        while (*at && *at != ',')
            *to++ = take_char(&at);
        bool last = !*at;
        *to++ = '\0';
        if (last)
            return names->failed ? -ENOMEM : 0;
    }
}

/* What follows the name, escaped or not, at the start of the text. NULL if it is not there. */
static const char *after_name(const char *text, const char *name)
{
    const char *at = text, *wanted = name;

    while (*wanted && take_char(&at) == *wanted)
        wanted++;
    if (!*wanted)
        return at;
    return strncmp(text, name, strlen(name)) == 0 ? text + strlen(name) : NULL;
}

static const spelling *spelling_at(const char *text)
{
    for (size_t i = 0; i < CF_COUNT(spellings); i++) {
        size_t len = strlen(spellings[i].text);
        if (strncmp(text, spellings[i].text, len) == 0 && (spellings[i].op < IS_NULL || !text[len]))
            return &spellings[i];
    }
    return NULL;
}

/* The column with the longest name that an operator follows. *rest is where that starts. */
static const cf_field *find_column(const cf_schema *schema, const char *text, const char **rest)
{
    const cf_field *best = NULL;

    for (size_t i = 0; i < schema->count; i++) {
        const cf_field *field = &schema->fields[i];
        const char *after = after_name(text, field->name);
        if (after && spelling_at(after) && (!best || after > *rest)) {
            best = field;
            *rest = after;
        }
    }
    return best;
}

static int refuse_shape(const char *text, cf_error *err)
{
    for (const char *at = text + (*text != 0); *at; at++)
        if (spelling_at(at))
            return cf_fail(err, -ENOENT, "no column named \"%.*s\"",
                           (int)CF_MIN(at - text, CF_NAME_MAX), text);
    return cf_fail(err, -ENOENT,
                   "expected COLUMN=VALUE, COLUMN.OP.VALUE (eq ne lt le gt ge prefix in), "
                   "COLUMN.null or COLUMN.notnull");
}

static bool has_keys(const cf_predicate *predicate)
{
    return cf_type_width(predicate->edges.type) != 0;
}

/* The first value at or above a literal, and the first above it, as edges. They are the same if
 * no value equals the literal. */
typedef struct bracket {
    cf_buf from, past;
} bracket;

static int bracket_key(cf_type type, bracket *out)
{
    cf_literal literal;

    if (!cf_literal_read((char *)out->from.data, out->from.len, type, &literal))
        return -EINVAL;
    cf_i128 past = literal.floor + 1, from = past - literal.exact;
    cf_buf_clear(&out->from);
    cf_buf_add(&out->past, &past, sizeof past);
    return cf_buf_add(&out->from, &from, sizeof from);
}

static int unhex(bracket *value)
{
    const char *text = (const char *)value->from.data;
    size_t len = value->from.len;
    size_t doubled = len > 1 && text[0] == '\\' && text[1] == '\\'; /* as a column file has it */
    int rc = cf_parse_hex(text + doubled, len - doubled, &value->past);

    cf_buf_clear(&value->from);
    if (rc == 0)
        rc = cf_buf_add(&value->from, value->past.data, value->past.len);
    cf_buf_clear(&value->past);
    return rc;
}

/* Reads one value, up to `stop` or the end. */
static int take_bracket(const cf_predicate *predicate, const char **text, char stop, bracket *out)
{
    int rc = 0;

    cf_buf_clear(&out->from);
    cf_buf_clear(&out->past);
    cf_buf_reserve(&out->from, 1);
    while (**text && **text != stop)
        cf_buf_byte(&out->from, (uint8_t)take_char(text));
    if (out->from.failed)
        return -ENOMEM;
    if (has_keys(predicate))
        rc = bracket_key(predicate->field.type, out);
    else if (predicate->field.type.kind == CF_BINARY)
        rc = unhex(out);
    if (rc == 0 && !has_keys(predicate)) {
        cf_buf_add(&out->past, out->from.data, out->from.len);
        cf_buf_byte(&out->past, 0);
    }
    return out->past.failed ? -ENOMEM : rc;
}

static int add_edge(cf_vector *edges, const cf_buf *edge)
{
    return cf_vector_push(edges, edge->data, edge->len);
}

/* Adds the first string that is above all with the prefix, if there is one. */
static int add_prefix_end(cf_vector *edges, cf_buf *prefix)
{
    while (prefix->len && prefix->data[prefix->len - 1] == UINT8_MAX)
        prefix->len--;
    if (prefix->len == 0)
        return 0;
    prefix->data[prefix->len - 1]++;
    return add_edge(edges, prefix);
}

static int add_edges(cf_vector *edges, op kind, bracket *value)
{
    if (kind == LT || kind == GE)
        return add_edge(edges, &value->from);
    if (kind == LE || kind == GT)
        return add_edge(edges, &value->past);
    if (cf_order_bytes(value->from.data, value->from.len, value->past.data, value->past.len) == 0)
        return 0;
    int rc = add_edge(edges, &value->from);
    if (rc < 0)
        return rc;
    return kind == PREFIX ? add_prefix_end(edges, &value->from) : add_edge(edges, &value->past);
}

static int compare_edges(const void *a, const void *b, void *edges)
{
    return cf_order_rows(edges, *(const uint32_t *)a, edges, *(const uint32_t *)b);
}

/* Sorts the pairs of edges that a list gave, and drops repeats. */
static int sort_pairs(cf_vector *edges)
{
    uint32_t count = edges->count / 2, *firsts = calloc(count + 1, sizeof *firsts);
    cf_vector sorted = {.type = edges->type};
    int rc = 0;

    if (!firsts)
        return -ENOMEM;
    for (uint32_t i = 0; i < count; i++)
        firsts[i] = 2 * i;
    qsort_r(firsts, count, sizeof *firsts, compare_edges, edges);
    for (uint32_t i = 0; rc == 0 && i < count; i++)
        if (i == 0 || compare_edges(&firsts[i - 1], &firsts[i], edges) != 0)
            rc = cf_vector_append(&sorted, edges, firsts[i], 2);
    cf_vector_swap(edges, &sorted);
    cf_vector_free(&sorted);
    free(firsts);
    return rc;
}

static int read_values(cf_predicate *predicate, op kind, const char *text, cf_error *err)
{
    char type[CF_TYPE_NAME_MAX];
    bracket value = {0};
    const char *start;
    int rc;

    do {
        start = text;
        rc = take_bracket(predicate, &text, kind == IN ? ',' : 0, &value);
        if (rc == 0)
            rc = add_edges(&predicate->edges, kind, &value);
    } while (rc == 0 && *text++);
    if (rc == 0 && kind == IN)
        rc = sort_pairs(&predicate->edges);
    cf_buf_free(&value.from);
    cf_buf_free(&value.past);
    if (rc != -EINVAL)
        return cf_check(err, rc);
    return cf_fail(err, -ENOENT, "column %s: cannot read \"%.*s\" as %s", predicate->field.name,
                   (int)CF_MIN(text - start, 100), start,
                   cf_type_name(predicate->field.type, type));
}

static int parse(const cf_schema *schema, const char *text, cf_predicate *out, cf_error *err)
{
    const char *rest = NULL;
    const cf_field *field = find_column(schema, text, &rest);

    if (!field)
        return refuse_shape(text, err);
    const spelling *found = spelling_at(rest);
    op kind = found->op;
    bool fixed = cf_type_width(field->type) != 0;
    out->field = *field;
    out->null_passes = kind == IS_NULL;
    out->lowest_passes = kind == NE || kind == LT || kind == LE || kind == NOT_NULL;
    out->on_text = fixed && kind == PREFIX;
    out->edges.type = fixed && !out->on_text ? (cf_type){CF_DECIMAL, CF_DECIMAL_DIGITS, 0}
                                             : (cf_type){.kind = CF_BINARY};
    if (kind == IS_NULL || kind == NOT_NULL)
        return 0;
    if (field->type.kind == CF_BLOB)
        return cf_fail(err, -ENOENT, "column %s holds files, which only .null and .notnull test",
                       field->name);
    return read_values(out, kind, rest + strlen(found->text), err);
}

int cf_predicate_parse(const cf_schema *schema, const char *text, cf_predicate *out, cf_error *err)
{
    *out = (cf_predicate){.text = strdup(text)};
    if (!out->text)
        return cf_check(err, -ENOMEM);
    return cf_fail_in(err, parse(schema, text, out, err), "predicate \"%.300s\"", text);
}

void cf_predicate_free(cf_predicate *predicate)
{
    free(predicate->text);
    cf_vector_free(&predicate->edges);
    predicate->text = NULL;
}
