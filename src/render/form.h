/* The form of a view's file: a head, a portion for each block that has rows in the view, and for
 * Arrow and Parquet a footer. In Parquet a portion is the page of one leaf. It measures and writes
 * portions, and knows nothing of their offsets.
 *
 * Any thread may measure or write, each with a slice of its own. */
#ifndef CF_FORM_H
#define CF_FORM_H
#include "src/format/parquet/write/layout.h"
#include "src/query/cursor.h"
#include "src/render/lines.h"

#define CF_FORM_SPARES 16

typedef struct cf_form {
    cf_view *view; /* with just the columns that the file shows */
    const cf_schema *schema;
    cf_source_format output;
    bool blobs;
    cf_lines lines; /* of text */
    cf_parquet_layout layout;
    cf_buf head;
    struct cf_workspace *_Atomic spares[CF_FORM_SPARES];
} cf_form;

/* Some of the rows that a slice gives. Only blobs, which may be huge, cut a slice into several. */
typedef struct cf_portion {
    uint32_t first, rows;
    uint64_t size;
    uint32_t leaf; /* in Parquet */
    /* If not 0, it is a leaf's whole chunk, made from so many whole slices. */
    uint32_t slices;
} cf_portion;

/* Fills a zeroed form, which must be closed even after a failure. `column` may be NULL. */
int cf_form_open(cf_form *form, cf_view *view, const char *column, const cf_stream_options *options,
                 cf_error *err);
void cf_form_close(cf_form *form);

static inline bool cf_form_is_text(const cf_form *form)
{
    return form->output != CF_SOURCE_ARROW && form->output != CF_SOURCE_PARQUET;
}

/* Text without columns has no lines, however many rows there are. */
bool cf_form_has_body(const cf_form *form);
/* About how much memory writing the slice takes. */
uint64_t cf_form_weight(const cf_form *form, const cf_slice *slice);
/* Whether writing the slice may go to the pool, and repays the trip. */
bool cf_form_suits_pool(const cf_form *form, const cf_slice *slice);

/* Replaces `portions` with an array of the slice's cf_portion, empty if no row matches. A whole
 * slice without blobs is not decoded. Not for Parquet, which has tally.h. */
int cf_form_measure(cf_form *form, cf_slice *slice, cf_buf *portions, cf_error *err);
/* Replaces `out` with the portion's bytes, and sets its size. Its `rows` shrinks to what there is.
 * For Parquet, the slice has only the leaf's column. */
int cf_form_write(cf_form *form, cf_slice *slice, cf_portion *portion, cf_buf *out, cf_error *err);
/* The same for a chunk, which gets a dictionary. It keeps the size that plain pages would have, as
 * a page of zeros makes up the difference; those zeros are left off the end of `out`. */
int cf_form_write_chunk(cf_form *form, cf_slice *slices, const cf_portion *portion, cf_buf *out,
                        cf_error *err);
/* Fails with -EIO, saying that the rows near a fragment do not take the room recorded for them. */
int cf_form_mismatch(const cf_form *form, uint64_t fragment, cf_error *err);
#endif
