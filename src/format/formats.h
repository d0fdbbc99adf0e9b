/* The one table of formats, which import, scan and the mount's names all consult.
 *
 * A new format is a constant here and a row in formats.c. One that is `writable` also needs its
 * writer in src/render. */
#ifndef CF_FORMATS_H
#define CF_FORMATS_H
#include "src/base/batch.h"
#include "src/base/spool.h"

typedef struct cf_source_options cf_source_options;

typedef enum cf_source_format {
    CF_SOURCE_AUTO, /* by the name's suffix, else by content */
    CF_SOURCE_CSV,
    CF_SOURCE_TSV,
    CF_SOURCE_JSONL,
    CF_SOURCE_JSON,
    CF_SOURCE_ARROW,
    CF_SOURCE_PARQUET,
    CF_SOURCE_FEATHER_1,
    CF_SOURCE_TEXT,   /* the column-file form, tab-separated, with no header */
    CF_SOURCE_FOREIGN /* a table that is not read, such as .xlsx; it has no row */
} cf_source_format;

/* How much of a file's start `recognise` is given, if the file has that much. */
#define CF_FORMAT_HEAD_BYTES 512

typedef struct cf_format {
    cf_source_format id;
    const char *name;  /* for --format; NULL if only its content tells it */
    const char *title; /* for messages */
    /* Without the dot. A written file takes the first; all are accepted by --format. */
    const char *suffixes[4];
    /* NULL where content cannot tell. A typed format's answer wins over the file's name. */
    bool (*recognise)(const uint8_t *head, size_t len);
    /* With the contract of cf_source_open. A typed format is given uncompressed input. */
    int (*open)(cf_spool *input, const cf_source_options *options, cf_buf *report, cf_reader **out,
                cf_error *err);
    bool typed;    /* binary, with its own types, so that the options for text do not apply */
    bool by_line;  /* whole lines are whole records, and can be appended */
    bool writable; /* by scan, and as a file of the mount */
} cf_format;

/* Each of these is NULL if there is no such format. */
const cf_format *cf_format_of(cf_source_format id);
/* The row after `format`, or the first after NULL. */
const cf_format *cf_format_next(const cf_format *format);
/* By a value of --format, or by a suffix without its dot, in any letter case. */
const cf_format *cf_format_named(const char *word);
/* The format that the mount writes for a name such as trips.csv or .rows.csv. */
const cf_format *cf_format_written_as(const char *file_name);
/* The first whose `recognise` accepts these bytes. */
const cf_format *cf_format_recognise(const uint8_t *head, size_t len);

typedef struct cf_format_words {
    char text[128];
} cf_format_words;

#define CF_FORMAT_WRITABLE 1U /* only those */
#define CF_FORMAT_SUFFIXES 2U /* ".csv", not "csv" */
#define CF_FORMAT_CHOICES 4U  /* "csv|tsv|arrow" */

/* For messages: "csv, tsv or arrow". */
cf_format_words cf_format_list(unsigned flags);
#endif
