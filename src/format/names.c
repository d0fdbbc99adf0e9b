#include "src/format/names.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/format/report.h"

cf_bytes cf_names_at(const cf_names *names, size_t at)
{
    const size_t *ends = (const size_t *)names->ends.data;
    size_t start = at ? ends[at - 1] : 0;

    return cf_bytes_of(names->bytes.data + start, ends[at] - start);
}

/* The slot that holds the name, or the free one where it belongs. */
static uint32_t *slot_of(const cf_names *names, const uint8_t *name, size_t len)
{
    uint64_t hash = len;

    for (size_t i = 0; i < len; i++)
        hash = (hash ^ name[i]) * 0x9e3779b97f4a7c15;
    for (size_t at = hash >> 32;; at++) {
        uint32_t *slot = &names->slots[at & (names->slot_count - 1)];
        if (*slot == 0)
            return slot;
        cf_bytes held = cf_names_at(names, *slot - 1);
        if (held.left == len && (len == 0 || memcmp(held.at, name, len) == 0))
            return slot;
    }
}

static void enter(cf_names *names, size_t at)
{
    cf_bytes name = cf_names_at(names, at);
    uint32_t *slot = slot_of(names, name.at, name.left);

    if (*slot == 0)
        *slot = (uint32_t)at + 1;
}

int cf_names_add(cf_names *names, const void *name, size_t len)
{
    size_t end = names->bytes.len + len;

    if (2 * names->count >= names->slot_count) {
        size_t count = CF_MAX(64, 4 * names->slot_count);
        uint32_t *slots = calloc(count, sizeof *slots);
        if (!slots)
            return -ENOMEM;
        free(names->slots);
        names->slots = slots;
        names->slot_count = count;
        for (size_t i = 0; i < names->count; i++)
            enter(names, i);
    }
    if (cf_buf_reserve(&names->bytes, len + 1) < 0 ||
        cf_buf_add(&names->ends, &end, sizeof end) < 0)
        return -ENOMEM;
    cf_buf_add(&names->bytes, name, len);
    enter(names, names->count++);
    return 0;
}

size_t cf_names_find(const cf_names *names, const void *name, size_t len)
{
    uint32_t found = names->count ? *slot_of(names, name, len) : 0;

    return found ? found - 1 : names->count;
}

void cf_names_free(cf_names *names)
{
    cf_buf_free(&names->bytes);
    cf_buf_free(&names->ends);
    free(names->slots);
    *names = (cf_names){0};
}

/* How many bytes of white space lie at one end of a name. */
static size_t space_at(cf_bytes name, bool end)
{
    static const char *const spaces[] = {" ", "\t", "\r", "\n", "\u00a0", "\u3000", "\ufeff"};

    for (size_t i = 0; i < CF_COUNT(spaces); i++) {
        size_t len = strlen(spaces[i]);
        if (len <= name.left && memcmp(name.at + (end ? name.left - len : 0), spaces[i], len) == 0)
            return len;
    }
    return 0;
}

static int too_long(size_t at, cf_bytes name, cf_error *err)
{
    return cf_fail(err, -EINVAL,
                   "the name of column %zu, \"%s\", passes the limit of %d bytes; shorten it, or "
                   "give --no-header if the first row is data",
                   at + 1, cf_excerpt_of(name.at, name.left).text, CF_NAME_MAX);
}

static int tidy(cf_bytes name, size_t at, char *out, cf_error *err)
{
    for (size_t len; (len = space_at(name, false));)
        cf_bytes_take(&name, len);
    for (size_t len; (len = space_at(name, true));)
        name.left -= len;
    if (name.left > CF_NAME_MAX)
        return too_long(at, name, err);
    for (size_t i = 0; i < name.left; i++) {
        uint8_t byte = name.at[i];
        bool barred = byte == '/' || byte < 0x20 || byte == 0x7f || (byte == '.' && i == 0) ||
                      (byte == '~' && i + 1 == name.left);
        out[i] = (char)(barred ? '_' : byte);
    }
    out[name.left] = '\0';
    return 0;
}

/* Gives an empty or repeated name the first free suffix. `taken` starts with each column's tidied
 * name, and `tried` spares a name that repeats often from starting at 2 each time. */
static int make_unique(cf_names *taken, unsigned *tried, size_t at, char *name, cf_error *err)
{
    char made[CF_NAME_MAX + 16];
    size_t first = cf_names_find(taken, name, strlen(name));

    if (*name && first == at)
        return 0;
    if (!*name) {
        snprintf(name, CF_NAME_MAX + 1, "column_%zu", at + 1);
        first = at;
    }
    size_t len = (size_t)snprintf(made, sizeof made, "%s", name);
    while (cf_names_find(taken, made, len) < taken->count)
        len = (size_t)snprintf(made, sizeof made, "%s_%u", name, 2 + tried[first]++);
    if (len > CF_NAME_MAX)
        return too_long(at, cf_bytes_of(made, len), err);
    memcpy(name, made, len + 1);
    return cf_check(err, cf_names_add(taken, made, len));
}

int cf_names_report(const cf_names *given, const cf_schema *schema, cf_buf *report)
{
    size_t changes = 0;

    for (size_t i = 0; i < given->count; i++) {
        cf_bytes old = cf_names_at(given, i);
        const char *name = schema->fields[i].name;
        if ((old.left != strlen(name) || memcmp(old.at, name, old.left) != 0) &&
            changes++ < CF_REPORT_LINES)
            cf_buf_printf(report, "renamed column %zu from \"%s\" to %s\n", i + 1,
                          cf_excerpt_of(old.at, old.left).text, name);
    }
    if (changes > CF_REPORT_LINES)
        cf_buf_printf(report, "renamed %zu more\n", changes - CF_REPORT_LINES);
    return report->failed ? -ENOMEM : 0;
}

int cf_names_clean(const cf_names *given, cf_schema *schema, cf_buf *report, cf_error *err)
{
    static const cf_field blank;
    cf_names taken = {0};
    unsigned *tried = calloc(given->count + 1, sizeof *tried);
    int rc = cf_check(err, tried ? 0 : -ENOMEM);

    while (rc == 0 && schema->count < given->count)
        rc = cf_check(err, cf_schema_add(schema, &blank));
    for (size_t i = 0; rc == 0 && i < given->count; i++) {
        char *name = schema->fields[i].name;
        rc = tidy(cf_names_at(given, i), i, name, err);
        if (rc == 0)
            rc = cf_check(err, cf_names_add(&taken, name, strlen(name)));
    }
    for (size_t i = 0; rc == 0 && i < given->count; i++)
        rc = make_unique(&taken, tried, i, schema->fields[i].name, err);
    if (rc == 0 && report)
        rc = cf_check(err, cf_names_report(given, schema, report));
    cf_names_free(&taken);
    free(tried);
    return rc;
}
