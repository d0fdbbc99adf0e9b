/* A command line, a word on each line. It is refused as misuse, or its numbers are what a long
 * double makes of them, so none has wrapped around. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/command.h"

#define WORDS 32

static const cf_command command = {
    .name = "try",
    .operands = "ONE [TWO]",
    .least = 1,
    .most = 2,
    .options = {{.name = "flag", .letter = 'f'},
                {.name = "list", .value = "L", .letter = 'l', .repeats = true},
                {.name = "number", .value = "N"},
                {.name = "choice", .value = "C"},
                {.name = "size", .value = "S"},
                {.name = "age", .value = "A"}},
};

typedef struct unit {
    char letter;
    long double factor;
} unit;

static void check(cf_call *call, const char *option, int rc, uint64_t got, const unit *units)
{
    const char *word = cf_call_text(call, option);
    long double number = 0;

    if ((rc < 0) != call->misused)
        abort();
    call->misused = false;
    if (rc < 0 || !word)
        return;
    while (isdigit((unsigned char)*word))
        number = number * 10 + (*word++ - '0');
    while (units->letter && units->letter != tolower((unsigned char)*word))
        units++;
    if (got > INT64_MAX || (long double)got != number * units->factor)
        abort();
}

static void check_values(cf_call *call)
{
    static const unit plain[] = {{0, 1}};
    static const unit sizes[] = {
        {'k', 0x1p10}, {'m', 0x1p20}, {'g', 0x1p30}, {'t', 0x1p40}, {0, 1}};
    static const unit ages[] = {{'s', 1e9},     {'m', 60e9},     {'h', 3600e9},
                                {'d', 86400e9}, {'w', 604800e9}, {0, 0}};
    uint64_t got = 0;
    int choice = 0;

    int rc = cf_call_number(call, "number", 1, INT64_MAX, &got);
    check(call, "number", rc, got, plain);
    rc = cf_call_size(call, "size", &got);
    check(call, "size", rc, got, sizes);
    rc = cf_call_age(call, "age", &got);
    check(call, "age", rc, got, ages);
    if (cf_call_choice(call, "choice", "a|bc", &choice) == 0 && cf_call_text(call, "choice") &&
        strcasecmp(cf_call_text(call, "choice"), choice ? "bc" : "a") != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *rest = text, *words[WORDS];
    cf_call call = {.command = &command};
    size_t count = 0;

    /* Each word is allocated alone, for the sanitizer to catch a read past its end. */
    while (rest && count < WORDS)
        words[count++] = strdup(strsep(&rest, "\n"));
    if (cf_call_parse(&call, words, count) == 0)
        check_values(&call);
    else if (!call.misused || !call.err.message[0])
        abort();
    cf_call_free(&call);
    while (count)
        free(words[--count]);
    free(text);
    return 0;
}
