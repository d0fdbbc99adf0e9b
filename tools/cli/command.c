#include "tools/cli/command.h"
#include "src/dataset/versions.h"
#include "src/locate/open.h"
#include "src/query/view.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int cf_call_misuse(cf_call *call, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(call->err.message, sizeof call->err.message, format, args);
    va_end(args);
    call->misused = true;
    return call->err.code = -EINVAL;
}

static int add_word(cf_call *call, cf_words *words, const char *word)
{
    const char **at = realloc(words->at, (words->count + 1) * sizeof *at);

    if (!at)
        return cf_check(&call->err, -ENOMEM);
    at[words->count++] = word;
    words->at = at;
    return 0;
}

/* Finds the option that a word gives, and the value attached to it, if any. Names are never
 * abbreviated, so that a new option cannot break a script. */
static const cf_option *find_option(const cf_command *command, const char *word, const char **value)
{
    size_t len = strcspn(word, "=");

    for (const cf_option *option = command->options; option->name; option++) {
        if (word[1] == option->letter) {
            *value = word[2] ? word + 2 : NULL;
            return option;
        }
        if (word[1] == '-' && len == strlen(option->name) + 2 &&
            memcmp(word + 2, option->name, len - 2) == 0) {
            *value = word[len] ? word + len + 1 : NULL;
            return option;
        }
    }
    return NULL;
}

/* Returns how many words it took, or -errno. */
static int take_option(cf_call *call, const char *word, const char *next)
{
    const char *value;
    const cf_option *option = find_option(call->command, word, &value);

    if (!option)
        return cf_call_misuse(call, "unknown option %s", word);
    if (value && !option->value)
        return cf_call_misuse(call, "--%s takes no value", option->name);
    bool takes_next = option->value && !value;
    if (takes_next && !next)
        return cf_call_misuse(call, "%s needs a value: %s", word, option->value);
    cf_words *given = &call->options[option - call->command->options];
    if (given->count && option->value && !option->repeats)
        return cf_call_misuse(call, "--%s is given twice", option->name);
    cf_given in_order = {option, takes_next ? next : value ? value : ""};
    int rc = add_word(call, given, in_order.value);
    if (rc == 0)
        rc = cf_check(&call->err, cf_buf_add(&call->given, &in_order, sizeof in_order));
    return rc < 0 ? rc : 1 + takes_next;
}

int cf_call_parse(cf_call *call, char **words, size_t count)
{
    const cf_command *command = call->command;
    bool options = true;

    for (size_t i = 0; i < count; i++) {
        const char *word = words[i];
        int rc = 0;
        if (!options || word[0] != '-' || !word[1])
            rc = add_word(call, &call->operands, word);
        else if (strcmp(word, "--") == 0)
            options = false;
        else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
            call->help = true;
        else
            rc = take_option(call, word, i + 1 < count ? words[i + 1] : NULL);
        if (rc < 0 || call->help)
            return rc;
        i += rc == 2;
    }
    if (call->operands.count < command->least)
        return cf_call_misuse(call, "%s needs %s", command->name, command->operands);
    if (call->operands.count > command->most)
        return cf_call_misuse(call, "unexpected argument %s", call->operands.at[command->most]);
    return 0;
}

void cf_call_free(cf_call *call)
{
    cf_store_close(call->store);
    cf_buf_free(&call->out);
    cf_buf_free(&call->given);
    cf_buf_free(&call->notes);
    for (size_t i = 0; i < call->copies.len / sizeof(char *); i++)
        free(((char **)call->copies.data)[i]);
    cf_buf_free(&call->copies);
    free(call->operands.at);
    for (size_t i = 0; i < CF_OPTIONS_MAX; i++)
        free(call->options[i].at);
}

cf_words cf_call_all(const cf_call *call, const char *option)
{
    for (size_t i = 0; call->command->options[i].name; i++)
        if (strcmp(call->command->options[i].name, option) == 0)
            return call->options[i];
    abort(); /* The command asked for an option that it does not declare. */
}

const char *cf_call_text(const cf_call *call, const char *option)
{
    cf_words given = cf_call_all(call, option);

    return given.count ? given.at[0] : NULL;
}

/* Returns what follows the digits, or NULL if there are none or too many. */
static const char *read_digits(const char *word, uint64_t *out)
{
    char *rest;

    if (*word < '0' || *word > '9')
        return NULL;
    errno = 0;
    *out = strtoull(word, &rest, 10);
    return errno ? NULL : rest;
}

int cf_call_number(cf_call *call, const char *option, uint64_t least, uint64_t most, uint64_t *out)
{
    const char *word = cf_call_text(call, option);

    if (!word)
        return 0;
    const char *rest = read_digits(word, out);
    if (rest && !*rest && *out >= least && *out <= most)
        return 0;
    if (most >= INT64_MAX)
        return cf_call_misuse(call, "--%s must be a whole number from %" PRIu64 ", not \"%s\"",
                              option, least, word);
    return cf_call_misuse(call, "--%s must be from %" PRIu64 " to %" PRIu64 ", not \"%s\"", option,
                          least, most, word);
}

int cf_call_parse_type(cf_call *call, const char *word, cf_type *out)
{
    if (cf_type_parse(word, out) == 0)
        return 0;
    return cf_call_misuse(
        call,
        "unknown type \"%s\"; the types are bool, int8 to int64, uint8 to uint64, "
        "decimal(P,S), float32, float64, date, time, timestamp, timestamptz, "
        "string and binary",
        word);
}

int cf_call_choice(cf_call *call, const char *option, const char *choices, int *out)
{
    const char *word = cf_call_text(call, option);
    int position = 0;

    if (!word)
        return 0;
    for (const char *at = choices; *at; position++) {
        size_t len = strcspn(at, "|");
        if (len == strlen(word) && strncasecmp(at, word, len) == 0) {
            *out = position;
            return 0;
        }
        at += len + (at[len] == '|');
    }
    return cf_call_misuse(call, "--%s must be one of %s, not \"%s\"", option, choices, word);
}

static bool scale(uint64_t number, uint64_t unit, uint64_t *out)
{
    *out = number * unit;
    return number <= INT64_MAX / unit;
}

int cf_call_size(cf_call *call, const char *option, uint64_t *bytes)
{
    static const char units[] = "KMGT";
    const char *word = cf_call_text(call, option);
    uint64_t number = 0, unit = 1;

    if (!word)
        return 0;
    const char *rest = read_digits(word, &number);
    const char *prefix = rest ? memchr(units, *rest & ~0x20, sizeof units - 1) : NULL;
    if (prefix) {
        unit <<= 10 * (prefix - units + 1);
        rest += 1 + (strcasecmp(rest + 1, "iB") == 0);
    }
    if (rest && (!*rest || strcasecmp(rest, "B") == 0) && number && scale(number, unit, bytes))
        return 0;
    return cf_call_misuse(call, "--%s must be a size such as 256M or 2G, not \"%s\"", option, word);
}

int cf_call_age(cf_call *call, const char *option, uint64_t *nanoseconds)
{
    static const char units[] = "smhdw";
    static const uint64_t seconds[] = {1, 60, 3600, 86400, 604800};
    const char *word = cf_call_text(call, option);
    uint64_t number = 0;

    if (!word)
        return 0;
    /* Only 0 may go without a unit: taking 30 days for seconds would destroy history. */
    const char *rest = read_digits(strcmp(word, "0") == 0 ? "0s" : word, &number);
    const char *unit = rest ? memchr(units, *rest, sizeof units - 1) : NULL;
    if (unit && !rest[1] && scale(number, seconds[unit - units] * 1000000000, nanoseconds))
        return 0;
    return cf_call_misuse(call, "--%s must be an age such as 90s, 15m, 12h, 30d or 2w, not \"%s\"",
                          option, word);
}

int cf_call_open(cf_call *call, cf_locate_fn locate, unsigned flags)
{
    return cf_location_open(call->operands.at[0], locate, flags, CF_STORE_CACHE, &call->location,
                            &call->store, &call->err);
}

int cf_call_version(cf_call *call, const char *word, int64_t *out)
{
    int rc = cf_version_named(call->store, call->location.dataset, word, out, &call->err);

    call->misused |= rc == -EINVAL;
    return rc;
}

int cf_call_check_version(cf_call *call, const char *word)
{
    int rc = cf_version_check_name(word, &call->err);

    call->misused |= rc < 0;
    return rc;
}

int cf_call_names(cf_call *call, const char *option, cf_buf *names)
{
    const char *word = cf_call_text(call, option);

    if (!word)
        return 0;
    char *list = strdup(word);
    if (!list || cf_buf_add(&call->copies, &list, sizeof list) < 0) {
        free(list);
        return cf_check(&call->err, -ENOMEM);
    }
    return cf_check(&call->err, cf_column_list_split(list, names));
}
