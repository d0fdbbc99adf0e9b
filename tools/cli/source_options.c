#include "tools/cli/source_options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Lines, all of which are held in memory. */
#define FOOTER_MAX 10000

static int read_character(cf_call *call, const char *option, char *out)
{
    const char *word = cf_call_text(call, option);

    if (!word)
        return 0;
    if (strcmp(word, "\\t") == 0 || strcmp(word, "tab") == 0)
        word = "\t";
    if (!word[0] || word[1] || word[0] == '\n' || word[0] == '\r')
        return cf_call_misuse(call, "--%s must be one ASCII character or \\t, not \"%s\"", option,
                              word);
    *out = word[0];
    return 0;
}

static int read_punctuation(cf_call *call, cf_source_options *source)
{
    const char *quote = cf_call_text(call, "quote"), *delimiter = cf_call_text(call, "delimiter");
    int point = -1;

    source->aligned = delimiter && strcmp(delimiter, "spaces") == 0;
    source->trim = cf_call_text(call, "trim") != NULL;
    source->backslash = cf_call_text(call, "backslash") != NULL;
    source->no_quote = quote && strcmp(quote, "none") == 0;
    int rc = source->no_quote ? 0 : read_character(call, "quote", &source->quote);
    if (rc == 0 && !source->aligned)
        rc = read_character(call, "delimiter", &source->delimiter);
    if (rc == 0)
        rc = read_character(call, "comment", &source->comment);
    if (rc == 0)
        rc = cf_call_choice(call, "decimal", ".|,", &point);
    if (point >= 0)
        source->point = point ? ',' : '.';
    if (rc == 0 && !source->no_quote && source->delimiter == (quote ? source->quote : '"'))
        return cf_call_misuse(call, "the delimiter and the quote must differ");
    return rc;
}

static int read_types(cf_call *call, cf_source_options *source)
{
    cf_words given = cf_call_all(call, "type");
    cf_source_type *types = calloc(given.count + 1, sizeof *types);

    source->types = types;
    if (!types)
        return cf_check(&call->err, -ENOMEM);
    for (size_t i = 0; i < given.count; i++) {
        const char *word = given.at[i], *equals = strrchr(word, '=');
        if (!equals || equals == word)
            return cf_call_misuse(call, "--type must be COLUMN=TYPE, not \"%s\"", word);
        int rc = cf_call_parse_type(call, equals + 1, &types[i].type);
        if (rc < 0)
            return rc;
        types[i].column = strndup(word, (size_t)(equals - word));
        if (!types[i].column)
            return cf_check(&call->err, -ENOMEM);
        source->type_count++;
    }
    return 0;
}

static int read_layout(cf_call *call, cf_source_options *source)
{
    bool header = cf_call_text(call, "header"), none = cf_call_text(call, "no-header");

    source->header = none ? CF_HEADER_NONE : header ? CF_HEADER_GIVEN : CF_HEADER_FIRST;
    source->units_row = cf_call_text(call, "units-row") != NULL;
    source->row_names = cf_call_text(call, "row-names") != NULL;
    source->footer_given = cf_call_text(call, "skip-footer") != NULL;
    source->records = cf_call_text(call, "records");
    if (none && (header || source->units_row || source->row_names))
        return cf_call_misuse(
            call, "--no-header goes with none of --header, --units-row and --row-names");
    int rc = cf_call_number(call, "skip", 0, INT64_MAX, &source->skip);
    return rc < 0 ? rc : cf_call_number(call, "skip-footer", 0, FOOTER_MAX, &source->footer);
}

int cf_source_options_read(cf_call *call, cf_source_options *source)
{
    const char *format = cf_call_text(call, "format");
    cf_words nulls = cf_call_all(call, "null");
    int order = -1, ragged = -1;

    if (format && cf_source_format_parse(format, &source->format) < 0)
        return cf_call_misuse(call, "--format must be one of %s, not \"%s\"",
                              cf_format_list(CF_FORMAT_CHOICES).text, format);
    int rc = read_punctuation(call, source);
    if (rc == 0)
        rc = read_types(call, source);
    if (rc == 0)
        rc = cf_call_choice(call, "date-order", "dmy|mdy", &order);
    if (rc == 0)
        rc = cf_call_choice(call, "ragged", "pad|skip", &ragged);
    if (rc == 0)
        rc = read_layout(call, source);
    source->date_order = (cf_date_order)(CF_DATES_DMY + order);
    source->ragged = (cf_ragged)(CF_RAGGED_PAD + ragged);
    source->encoding = cf_call_text(call, "encoding");
    source->nested = cf_call_text(call, "nested") != NULL;
    source->nulls = nulls.at;
    source->null_count = nulls.count;
    return rc;
}

void cf_source_options_free(cf_source_options *source)
{
    for (size_t i = 0; i < source->type_count; i++)
        free((void *)source->types[i].column);
    free((void *)source->types);
}
