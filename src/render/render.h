/* A view as a file: its exact size, and its bytes at any offset.
 *
 * Invariants: the bytes never change between open and close; concurrent reads are safe; memory is
 * bounded by a few blocks; a damaged page fails (-EIO) only the reads that touch it. Blob columns
 * are left out, except that Arrow and Parquet include those that the view selects by name. */
#ifndef CF_RENDER_H
#define CF_RENDER_H
#include <sys/uio.h>

#include "src/format/formats.h"

typedef struct cf_view cf_view;
typedef struct cf_render cf_render;

/* An output is a writable format. CF_SOURCE_TEXT is a column file, or several side by side as in
 * .rows.txt. */

/* Opens all the view's columns, or only the one named if `column` is not NULL. Retains the view.
 * Only a named column has the form of a column file, in which nested values are bare JSON.
 * Without predicates, a text output opens without decoding anything, so `stat` can use this. */
int cf_render_open(cf_view *view, const char *column, cf_source_format output, cf_render **out,
                   cf_error *err);
void cf_render_close(cf_render *render); /* Accepts NULL. */
uint64_t cf_render_size(const cf_render *render);

/* On success, *got < len only at the end of the file. */
int cf_render_read(cf_render *render, uint64_t offset, void *buf, size_t len, size_t *got,
                   cf_error *err);
/* The same bytes without a copy. On success, and only then, `take` was called once, with parts that
 * last until it returned; there are none at the end of the file. */
typedef void (*cf_render_take)(void *context, const struct iovec *parts, int count);
int cf_render_lend(cf_render *render, uint64_t offset, size_t len, cf_render_take take,
                   void *context, cf_error *err);

typedef struct cf_stream_options {
    cf_source_format output;
    uint64_t limit; /* rows; UINT64_MAX for all */
    bool excel;     /* CSV or TSV with a byte-order mark, and ' before a would-be formula */
    bool no_header;
    char delimiter;   /* of CSV or TSV; 0 for the usual one */
    const char *null; /* its spelling in CSV or TSV; a value that looks like it is quoted */
    bool blobs;       /* in Arrow or Parquet, blob columns are struct<bytes,path>, not binary */
} cf_stream_options;

/* Writes the view to a descriptor in one pass. A closed pipe is -EPIPE. An option that does not
 * suit the output is -EINVAL. Parquet is compressed. */
int cf_render_stream(cf_view *view, const cf_stream_options *options, int fd, cf_error *err);

/* The same for the rows of a reader that never restarts. */
int cf_render_batches(cf_reader *rows, const cf_stream_options *options, int fd, cf_error *err);

/* Appends the text of `.schema`. */
int cf_render_schema(cf_view *view, cf_buf *out, cf_error *err);
#endif
