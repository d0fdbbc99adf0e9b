/* The options that describe a table file, for every command that reads one. */
#ifndef CF_CLI_SOURCE_OPTIONS_H
#define CF_CLI_SOURCE_OPTIONS_H
#include "src/format/source.h"
#include "tools/cli/command.h"

/* clang-format off */
#define CF_SOURCE_OPTIONS                                                                          \
    {"format", "F", .help = "csv, tsv, jsonl, json, arrow, parquet or text"},                      \
    {"type", "COLUMN=TYPE", .repeats = true, .help = "a type in place of the inferred one"},       \
    {"nested", .help = "read JSON's arrays and objects as lists and structs"},                     \
    {"delimiter", "C|spaces", .help = "the character between cells; \\t is a tab"},               \
    {"quote", "C|none", .help = "the character around cells"},                                     \
    {"trim", .help = "spaces around a cell or its quotes are no part of it"},                      \
    {"backslash", .help = "a backslash escapes a quote or a delimiter"},                           \
    {"decimal", "C", .help = "the decimal mark: . or ,"},                                          \
    {"encoding", "E", .help = "any that iconv knows"},                                             \
    {"null", "TEXT", .repeats = true, .help = "a spelling of null in every column"},               \
    {"skip", "N", .help = "lines to pass over before the header"},                                 \
    {"skip-footer", "N", .help = "lines to pass over at the end"},                                 \
    {"comment", "C", .help = "the character that starts a line to pass over"},                     \
    {"header", .help = "the first line is the header, and all below it is data"},                  \
    {"no-header", .help = "the first row is data"},                                                \
    {"units-row", .help = "pass over the row under the header"},                                   \
    {"row-names", .help = "the header has no name for the first column"},                          \
    {"records", "KEY", .help = "the array of rows that a JSON object wraps"},                      \
    {"date-order", "dmy|mdy", .help = "how to read 01/02/2024"},                                   \
    {"ragged", "pad|skip", .help = "fill short rows with nulls, or skip misfits"}
/* clang-format on */

/* Fills zeroed options, which last as long as the call. Free them even after a failure. */
int cf_source_options_read(cf_call *call, cf_source_options *source);
void cf_source_options_free(cf_source_options *source);
#endif
