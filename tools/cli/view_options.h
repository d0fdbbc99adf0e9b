/* The options that choose rows, which every command that takes them reads in one way. */
#ifndef CF_CLI_VIEW_OPTIONS_H
#define CF_CLI_VIEW_OPTIONS_H
#include "src/query/view.h"
#include "tools/cli/bucket.h"
#include "tools/cli/command.h"

/* Entries for a command's table of options. */
#define CF_WHERE_OPTIONS                                                                           \
    {"where", "PRED", .repeats = true, .help = "only rows that match"},                            \
        {"or", "PRED", .repeats = true, .help = "or that match this one"},                         \
    {                                                                                              \
        "where-in", "COLUMN=FILE", .repeats = true,                                                \
                                   .help = "only rows whose value is a line of the file"           \
    }
#define CF_VIEW_OPTIONS                                                                            \
    {"columns", "A,B", .help = "these columns, in this order"}, CF_WHERE_OPTIONS,                  \
        {"range", "FIRST-LAST", .repeats = true, .help = "rows by number, from 1"},                \
        {"sample", "N[,SEED]", .repeats = true, .help = "a uniform sample of the rows"},           \
    {                                                                                              \
        "version", "VERSION", .help = "as it was at this number, tag or @TIME"                     \
    }

#define CF_PREDICATE_HELP                                                                          \
    "A predicate is COLUMN=VALUE, COLUMN.null, COLUMN.notnull, or COLUMN.OP.VALUE\n"               \
    "with one of eq ne lt le gt ge prefix contains match in notin."

/* Zeroed, it is empty. */
typedef struct cf_view_options {
    cf_view_spec spec; /* has the stages */
    cf_buf stages, texts;
} cf_view_options;

/* Turns those of the options above that were given into stages, in the order of the command line.
 * Free `out` also on failure. */
int cf_view_options_read(cf_call *call, cf_view_options *out);
/* Adds a stage after those. Takes the text's memory, and leaves the buffer empty. */
int cf_view_options_add(cf_call *call, cf_view_options *options, cf_view_stage_kind kind,
                        cf_buf *text);
/* For a command with CF_VIEW_OPTIONS: opens the dataset that its first operand names, and says the
 * view's notes. */
int cf_view_options_open(cf_call *call, const cf_view_options *options, cf_view **out);
void cf_view_options_free(cf_view_options *options);

/* Appends the text of a file that an option names, or of standard input for "-". */
int cf_view_options_file(cf_call *call, const char *path, cf_buf *out);
#endif
