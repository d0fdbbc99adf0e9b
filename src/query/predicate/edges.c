#include "src/query/predicate/edges.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/text/parse.h"
#include "src/query/predicate/literal.h"
#include "src/query/predicate/pattern.h"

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

/* Turns the text in `from` into a bracket. */
static int make_bracket(const cf_predicate *predicate, bracket *value)
{
    if (cf_type_width(predicate->edges.type))
        return bracket_key(predicate->compared, value);
    int rc = predicate->compared.kind == CF_BINARY ? unhex(value) : 0;
    cf_buf_add(&value->past, value->from.data, value->from.len);
    return cf_buf_byte(&value->past, 0) < 0 ? -ENOMEM : rc;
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

static int add_prefix(cf_vector *edges, cf_buf *prefix)
{
    int rc = add_edge(edges, prefix);

    return rc < 0 ? rc : add_prefix_end(edges, prefix);
}

static int add_bracket(cf_predicate *predicate, bracket *value)
{
    cf_vector *edges = &predicate->edges;
    cf_test test = predicate->test;

    if (test == CF_TEST_CONTAINS && !cf_type_is_list(predicate->field.type))
        return cf_pattern_of_bytes(value->from.data, value->from.len, &predicate->pattern);
    if (test == CF_TEST_PREFIX)
        return add_prefix(edges, &value->from);
    if (test == CF_TEST_LT || test == CF_TEST_GE)
        return add_edge(edges, &value->from);
    if (test == CF_TEST_LE || test == CF_TEST_GT)
        return add_edge(edges, &value->past);
    if (cf_order_bytes(value->from.data, value->from.len, value->past.data, value->past.len) == 0)
        return 0;
    int rc = add_edge(edges, &value->from);
    return rc < 0 ? rc : add_edge(edges, &value->past);
}

static int add_regex(cf_predicate *predicate, const char *regex, cf_error *err)
{
    size_t len = cf_regex_prefix_len(regex);
    cf_buf prefix = {0};
    int rc =
        cf_pattern_of_regex(regex, predicate->compared.kind != CF_BINARY, &predicate->pattern, err);

    if (rc == 0 && len && (rc = cf_check(err, cf_buf_add(&prefix, regex + 1, len))) == 0)
        rc = cf_check(err, add_prefix(&predicate->edges, &prefix));
    cf_buf_free(&prefix);
    return rc;
}

int cf_edges_add(cf_predicate *predicate, cf_buf *value, cf_error *err)
{
    char type[CF_TYPE_NAME_MAX], shown[101];
    bracket bounds = {.from = *value};

    if (predicate->test == CF_TEST_MATCH)
        return add_regex(predicate, (const char *)value->data, err);
    snprintf(shown, sizeof shown, "%s", (const char *)value->data);
    int rc = make_bracket(predicate, &bounds);
    if (rc == 0)
        rc = add_bracket(predicate, &bounds);
    *value = bounds.from;
    cf_buf_free(&bounds.past);
    if (rc != -EINVAL)
        return cf_check(err, rc);
    return cf_fail(err, -ENOENT, "column %s: cannot read \"%s\" as %s", predicate->field.name,
                   shown, cf_type_name(predicate->compared, type));
}

static int compare_edges(const void *a, const void *b, void *edges)
{
    return cf_order_rows(edges, *(const uint32_t *)a, edges, *(const uint32_t *)b);
}

int cf_edges_sort(cf_vector *edges)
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
