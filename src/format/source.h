/* Turns the bytes of a table file or a column file into batches.
 *
 * Invariants: a text file's types come from every row, so a reader may return CF_READ_RESTART (a
 * few times at most), and its schema is final only at CF_READ_END; no value is rounded or
 * reinterpreted; only the calling thread waits for input. Bad content is -EINVAL, with a message
 * that names the line and the way out but not the dataset. */
#ifndef CF_SOURCE_H
#define CF_SOURCE_H
#include "src/format/formats.h"

typedef enum cf_compression {
    CF_PLAIN,
    CF_GZIP,
    CF_ZSTD,
    CF_BZIP2,
    CF_XZ,
    CF_LZ4,
    CF_ZIP
} cf_compression;

typedef enum cf_header {
    CF_HEADER_FIRST, /* the table's first row names the columns, unless it is plainly data */
    CF_HEADER_NONE,
    CF_HEADER_IF_NAMED, /* for >>: only if it names every column of the target, or there is none */
    CF_HEADER_GIVEN     /* the first line does, and every row below it is data */
} cf_header;

typedef enum cf_date_order { CF_DATES_AUTO, CF_DATES_DMY, CF_DATES_MDY } cf_date_order;
typedef enum cf_ragged { CF_RAGGED_REFUSE, CF_RAGGED_PAD, CF_RAGGED_SKIP } cf_ragged;

typedef struct cf_source_type {
    const char *column;
    cf_type type;
} cf_source_type;

/* Zeroed options are the defaults. What they point to must outlive the reader. */
struct cf_source_options {
    const char *name; /* of the file, or NULL */
    cf_source_format format;
    cf_header header;
    cf_date_order date_order;
    cf_ragged ragged;
    char delimiter, quote;
    char point; /* of decimals: '.' or ',' */
    bool no_quote;
    char comment;   /* starts a line that is no row */
    bool aligned;   /* runs of spaces lie between cells */
    bool trim;      /* spaces around a cell are no part of it */
    bool backslash; /* escapes a quote, a delimiter or itself */
    bool row_names; /* the header has no name for the first column */
    bool units_row; /* lies under the header */
    bool footer_given;
    uint64_t footer;      /* lines after the table, if given */
    const char *records;  /* the keys, joined by dots, of the array that a JSON object wraps */
    bool nested;          /* JSON's arrays and objects become lists and structs, not strings */
    const char *encoding; /* any that iconv knows */
    uint64_t skip;        /* lines before the header */
    const cf_source_type *types;
    size_t type_count;
    const char *const *nulls; /* further spellings of null, in every column */
    size_t null_count;
    /* If there are any, only these columns are wanted. A reader may leave out the others. */
    const char *const *columns;
    size_t column_count;
    /* The dataset appended to or merged with, or NULL. Without a header, cells go to its columns
     * in order. A column that it has is read as that type, or as the narrowest one that holds the
     * new values if they are numbers or finer times. The reader's schema has just the file's
     * columns, in the file's order; Arrow input keeps its own types. */
    const cf_schema *target;
    int directory;           /* a descriptor, where spools may go */
    const cf_format **found; /* if not NULL, is told the file's format */
};

typedef struct cf_source_name {
    size_t stem; /* the length of the name without its suffixes */
    cf_source_format format;
    cf_compression compression;
} cf_source_name;

/* Whether a file name is that of a table, a foreign one included. */
bool cf_source_classify(const char *name, cf_source_name *out);
/* Refuses (-EINVAL) a name of a foreign format, saying what to do instead. */
int cf_source_check_name(const char *name, cf_error *err);
/* Reads the value of --format. Returns 0 or -EINVAL. */
int cf_source_format_parse(const char *word, cf_source_format *out);

/* What was guessed, skipped or renamed is appended to `report`, a line each, by the time of
 * CF_READ_END. The input and the report must outlive the reader; the options are copied. */
int cf_source_open(cf_spool *input, const cf_source_options *options, cf_buf *report,
                   cf_reader **out, cf_error *err);

/* The line on which a row, counted from 0, starts; 0 if the format has no lines or the file no such
 * row. It reads the file again, so it is for messages. */
int cf_source_line(cf_spool *input, const cf_source_options *options, uint64_t row, uint64_t *line,
                   cf_error *err);

/* Appends what a dataset remembers of its import: the nulls, the date order and the decimal mark.
 * That is no bytes if none is given. Returns 0 or -ENOMEM. */
int cf_source_options_save(const cf_source_options *options, cf_buf *out);
/* Gives `options` each saved one that it lacks. It then points into `memory`, an empty buffer that
 * the caller frees. Returns 0, -ENOMEM or -EBADMSG. */
int cf_source_options_restore(cf_source_options *options, cf_bytes saved, cf_buf *memory);

/* With this flag, values that do not fit the existing type are inferred afresh, not refused. */
#define CF_COLUMN_IF_FITS 1U
/* With this one, lines that are JSON arrays or objects are inferred as lists and structs. */
#define CF_COLUMN_NESTED 4U

/* Reads a column file as one column, named as `existing` is, or else column_1. An existing type is
 * kept as a target's is; without one (NULL), the type is inferred. `report` may be NULL. */
int cf_source_column(cf_spool *input, const cf_field *existing, unsigned flags, cf_buf *report,
                     cf_reader **out, cf_error *err);
#endif
