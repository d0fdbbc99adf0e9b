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
    {"delimiter", "C", .help = "the character between cells; \\t is a tab"},                       \
    {"quote", "C|none", .help = "the character around cells"},                                     \
    {"decimal", "C", .help = "the decimal mark: . or ,"},                                          \
    {"encoding", "E", .help = "any that iconv knows"},                                             \
    {"null", "TEXT", .repeats = true, .help = "a spelling of null in every column"},               \
    {"skip", "N", .help = "lines to pass over before the header"},                                 \
    {"no-header", .help = "the first row is data"},                                                \
    {"date-order", "dmy|mdy", .help = "how to read 01/02/2024"},                                   \
    {"ragged", "pad|skip", .help = "fill short rows with nulls, or skip misfits"}
/* clang-format on */

/* Fills zeroed options, which last as long as the call. Free them even after a failure. */
int cf_source_options_read(cf_call *call, cf_source_options *source);
void cf_source_options_free(cf_source_options *source);
#endif
