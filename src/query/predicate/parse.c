/* The syntax of predicates. */
#include "src/query/predicate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "codec/nested/cell.h"
#include "src/query/predicate/edges.h"
#include "src/query/predicate/pattern.h"

/* A name whose every byte is escaped. */
#define NAME_TEXT_MAX (3 * (size_t)CF_NAME_MAX)

typedef struct spelling {
    const char *text;
    cf_test test;
} spelling;

/* Where one spelling starts another, the longer comes first. */
static const spelling spellings[] = {
    {"=", CF_TEST_EQ},
    {"!=", CF_TEST_NE},
    {"<>", CF_TEST_NE},
    {"<=", CF_TEST_LE},
    {"<", CF_TEST_LT},
    {">=", CF_TEST_GE},
    {">", CF_TEST_GT},
    {".eq.", CF_TEST_EQ},
    {".ne.", CF_TEST_NE},
    {".lt.", CF_TEST_LT},
    {".le.", CF_TEST_LE},
    {".gt.", CF_TEST_GT},
    {".ge.", CF_TEST_GE},
    {".in.", CF_TEST_IN},
    {".notin.", CF_TEST_NOT_IN},
    {".prefix.", CF_TEST_PREFIX},
    {".contains.", CF_TEST_CONTAINS},
    {".match.", CF_TEST_MATCH},
    {".null", CF_TEST_NULL},
    {".notnull", CF_TEST_NOT_NULL},
};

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

int cf_predicate_unescape(const char *text, size_t len, cf_buf *out)
{
    for (const char *end = text + len; text < end;)
        cf_buf_byte(out, (uint8_t)take_char(&text));
    if (cf_buf_byte(out, 0) < 0)
        return -ENOMEM;
    out->len--;
    return 0;
}

static const spelling *spelling_at(const char *text)
{
    for (size_t i = 0; i < CF_COUNT(spellings); i++) {
        size_t len = strlen(spellings[i].text);
        if (strncmp(text, spellings[i].text, len) == 0 &&
            (spellings[i].test < CF_TEST_NULL || !text[len]))
            return &spellings[i];
    }
    return NULL;
}

/* Whether the text starts with `len` bytes of a column's name, escaped or not. */
static bool find_named(const cf_schema *schema, size_t len, cf_predicate *out)
{
    char name[NAME_TEXT_MAX + 1], *to = name;

    for (const char *at = out->text; at < out->text + len;)
        /* Before a list's lines the name ends at =, so it needs an escape for its own. */
        if (out->of_lines && strncmp(at, "%3D", 3) == 0) {
            *to++ = '=';
            at += 3;
        } else {
            *to++ = take_char(&at);
        }
    *to = '\0';
    if (cf_subfield_find(schema, name, &out->field, &out->subfield))
        return true;
    memcpy(name, out->text, len);
    name[len] = '\0';
    return to != name + len && cf_subfield_find(schema, name, &out->field, &out->subfield);
}

/* Finds the column with the longest name that an operator follows. */
static bool find_column(const cf_schema *schema, cf_predicate *out)
{
    for (size_t len = strnlen(out->text, NAME_TEXT_MAX); len > 0; len--) {
        const spelling *found = spelling_at(out->text + len);
        if (found && find_named(schema, len, out)) {
            out->test = found->test;
            out->name_end = len;
            out->value_start = len + strlen(found->text);
            return true;
        }
    }
    return false;
}

static int refuse_shape(const char *text, cf_error *err)
{
    for (const char *at = text + (*text != 0); *at; at++)
        if (spelling_at(at))
            return cf_fail(err, -ENOENT, "no column named \"%.*s\"",
                           (int)CF_MIN(at - text, CF_NAME_MAX), text);
    return cf_fail(err, -ENOENT,
                   "expected COLUMN=VALUE, COLUMN.OP.VALUE (eq ne lt le gt ge prefix contains "
                   "match in notin), COLUMN.null or COLUMN.notnull");
}

/* Settles what the test compares, and refuses one that the column's type does not take. */
static int prepare(cf_predicate *out, cf_error *err)
{
    cf_type type = out->field.type;
    cf_test test = out->test;
    bool by_item = test == CF_TEST_CONTAINS && cf_type_is_list(type);
    char name[CF_TYPE_NAME_MAX];

    out->compared = by_item ? cf_type_as_column(cf_type_item(type)) : type;
    bool fixed = cf_type_width(out->compared) != 0;
    out->null_passes = test == CF_TEST_NULL;
    out->lowest_passes = test == CF_TEST_NE || test == CF_TEST_NOT_IN || test == CF_TEST_LT ||
                         test == CF_TEST_LE || test == CF_TEST_NOT_NULL;
    out->on_text = fixed && !by_item && test >= CF_TEST_PREFIX && test <= CF_TEST_MATCH;
    out->edges.type = fixed && !out->on_text ? cf_type_decimal(CF_DECIMAL_DIGITS, 0)
                                             : (cf_type){.kind = CF_BINARY};
    if (test >= CF_TEST_NULL)
        return 0;
    if (type.kind == CF_BLOB)
        return cf_fail(err, -ENOENT, "column %s holds files, which only .null and .notnull test",
                       out->field.name);
    if (cf_type_is_nested(out->compared))
        return cf_fail(err, -ENOENT,
                       "column %s is %.200s: test a struct's field as COLUMN.FIELD, a list of "
                       "plain values with .contains, and any with .null or .notnull",
                       out->field.name, cf_type_name(type, name));
    return 0;
}

static int read_values(cf_predicate *out, cf_error *err)
{
    bool list = out->test == CF_TEST_IN || out->test == CF_TEST_NOT_IN;
    const char *text = out->text + out->value_start;
    cf_buf value = {0};
    int rc;

    do {
        size_t len = strcspn(text, list ? "," : "");
        cf_buf_clear(&value);
        if ((rc = cf_check(err, cf_predicate_unescape(text, len, &value))) == 0)
            rc = cf_edges_add(out, &value, err);
        text += len;
    } while (rc == 0 && *text++);
    cf_buf_free(&value);
    return rc == 0 && list ? cf_check(err, cf_edges_sort(&out->edges)) : rc;
}

static int parse(const cf_schema *schema, cf_predicate *out, cf_error *err)
{
    if (!find_column(schema, out))
        return refuse_shape(out->text, err);
    int rc = prepare(out, err);
    if (rc < 0 || out->test >= CF_TEST_NULL)
        return rc;
    /* Only a string can start with =, so elsewhere == has one meaning. */
    if (cf_type_width(out->edges.type) && strncmp(out->text + out->name_end, "==", 2) == 0)
        out->value_start++;
    return read_values(out, err);
}

int cf_predicate_parse(const cf_schema *schema, const char *text, cf_predicate *out, cf_error *err)
{
    *out = (cf_predicate){.text = strdup(text)};
    if (!out->text)
        return cf_check(err, -ENOMEM);
    return cf_fail_in(err, parse(schema, out, err), "predicate \"%.300s\"", text);
}

/* Replaces `out` with the value that a line of a column file spells, and a NUL outside `len`. */
static int unescape_line(const char *line, size_t len, cf_buf *out)
{
    static const char letters[] = "nrt\\", meanings[] = "\n\r\t\\";

    cf_buf_clear(out);
    for (size_t i = 0; i < len; i++) {
        const char *letter = line[i] == '\\' && i + 1 < len ? strchr(letters, line[i + 1]) : NULL;
        cf_buf_byte(out, (uint8_t)(letter ? meanings[letter - letters] : line[i]));
        i += letter != NULL;
    }
    return cf_predicate_unescape("", 0, out);
}

static int read_lines(cf_predicate *out, cf_error *err)
{
    static const char mark[] = "\xef\xbb\xbf";
    const char *text = out->text + out->value_start;
    bool keys = cf_type_width(out->edges.type) != 0;
    cf_buf value = {0};
    int rc = 0;

    if (strncmp(text, mark, strlen(mark)) == 0)
        text += strlen(mark);
    for (size_t line = 1; rc == 0 && *text; line++) {
        size_t end = strcspn(text, "\n"), len = end - (end && text[end - 1] == '\r');
        bool null = (len == 2 && memcmp(text, "\\N", 2) == 0) || (len == 0 && keys);
        if (!null && (rc = cf_check(err, unescape_line(text, len, &value))) == 0)
            rc = cf_fail_in(err, cf_edges_add(out, &value, err), "line %zu of the list", line);
        text += end + (text[end] != '\0');
    }
    cf_buf_free(&value);
    return rc < 0 ? rc : cf_check(err, cf_edges_sort(&out->edges));
}

int cf_predicate_parse_lines(const cf_schema *schema, const char *text, cf_predicate *out,
                             cf_error *err)
{
    size_t len = strcspn(text, "=");

    *out = (cf_predicate){.text = strdup(text),
                          .of_lines = true,
                          .test = CF_TEST_IN,
                          .name_end = len,
                          .value_start = len + 1};
    if (!out->text)
        return cf_check(err, -ENOMEM);
    if (!text[len] || len > NAME_TEXT_MAX || !find_named(schema, len, out))
        return cf_fail(err, -ENOENT, "no column named \"%.*s\"", (int)CF_MIN(len, CF_NAME_MAX),
                       text);
    int rc = prepare(out, err);
    return rc < 0 ? rc : read_lines(out, err);
}

void cf_predicate_free(cf_predicate *predicate)
{
    free(predicate->text);
    cf_vector_free(&predicate->edges);
    cf_pattern_free(predicate->pattern);
    predicate->text = NULL;
    predicate->pattern = NULL;
}
