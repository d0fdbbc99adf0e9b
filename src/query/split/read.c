/* Reading what make.c writes. Nothing in a split is trusted. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/page/page.h"
#include "src/base/checksum.h"
#include "src/query/prefetch.h"
#include "src/query/split.h"

typedef struct split_source {
    cf_plan plan;
    cf_buf bytes;
    cf_bytes slices; /* those left */
    cf_vector *held; /* one for each page of the last slice */
} split_source;

static int refuse(cf_error *err)
{
    return cf_fail(err, -EBADMSG, "the split is damaged, or was made by another release");
}

static bool get_field(cf_bytes *in, cf_field *column, cf_field *field, cf_subfield *subfield)
{
    char name[CF_NAME_MAX + 1] = "";

    if (!cf_field_decode(in, column))
        return false;
    cf_bytes_text(in, name, sizeof name);
    return cf_subfield_find(&(cf_schema){.fields = column, .count = 1},
                            name[0] ? name : column->name, field, subfield);
}

static int get_predicate(cf_bytes *in, cf_plan *plan, cf_error *err)
{
    cf_field column, field;
    cf_subfield subfield;
    bool sound = get_field(in, &column, &field, &subfield);
    cf_view_stage_kind kind = cf_bytes_byte(in) ? CF_VIEW_WHERE_IN : CF_VIEW_WHERE;
    bool joined = cf_bytes_byte(in);
    cf_bytes bytes = cf_bytes_sized(in);

    if (!sound || in->failed || column.type.kind == CF_BLOB)
        return refuse(err);
    char *text = strndup((const char *)bytes.at, bytes.left);
    if (!text)
        return cf_check(err, -ENOMEM);
    int rc = cf_plan_add_predicate(plan, &(cf_schema){.fields = &column, .count = 1},
                                   &(cf_view_stage){kind, text}, joined, err);
    free(text);
    return rc == -ENOENT ? refuse(err) : rc;
}

static int get_plan(cf_bytes *in, cf_plan *plan, cf_error *err)
{
    cf_field column, field;
    cf_subfield subfield;
    int rc = 0;

    cf_bytes_byte(in);
    cf_bytes_text(in, plan->dataset, sizeof plan->dataset);
    for (uint64_t left = cf_bytes_bounded(in, CF_COLUMNS_MAX); rc == 0 && left; left--)
        rc = get_field(in, &column, &field, &subfield)
                 ? cf_plan_add_column(plan, &field, &subfield, err)
                 : refuse(err);
    uint64_t predicates = cf_bytes_bounded(in, in->left);
    if (rc == 0)
        rc = cf_plan_reserve(plan, predicates, err);
    for (uint64_t i = 0; rc == 0 && i < predicates; i++)
        rc = get_predicate(in, plan, err);
    return rc == 0 && in->failed ? refuse(err) : rc;
}

static int decode_held(cf_bytes page, cf_type type, uint32_t rows, cf_vector *out)
{
    cf_page_info info;

    if (cf_page_inspect(page.at, page.left, &info) < 0 || info.rows != rows ||
        !cf_type_equal(info.type, type))
        return -EBADMSG;
    cf_page_coder *coder = cf_page_coder_new();
    cf_vector_reset(out, type);
    int rc = coder ? cf_vector_reserve(out, rows, info.bytes) : -ENOMEM;
    if (rc == 0)
        rc = cf_page_decode(coder, page.at, page.left, out);
    cf_page_coder_free(coder);
    return rc;
}

static int get_page(split_source *self, cf_slice *slice, size_t index)
{
    cf_bytes *in = &self->slices;
    cf_page_ref *page = &slice->pages[index];

    *page = (cf_page_ref){.size = (uint32_t)cf_bytes_bounded(in, UINT32_MAX)};
    if (page->size) {
        page->file = cf_bytes_varint(in);
        page->offset = cf_bytes_bounded(in, INT64_MAX - UINT32_MAX);
        page->skip = (uint32_t)cf_bytes_bounded(in, CF_PAGE_ROWS - slice->rows);
        return 0;
    }
    cf_bytes bytes = cf_bytes_sized(in);
    if (bytes.left == 0)
        return 0;
    /* An earlier slice may still be reading it. */
    if (self->held[index].count)
        return -EBADMSG;
    page->held = &self->held[index];
    return decode_held(bytes, cf_plan_stored_type(&self->plan, index), slice->rows,
                       &self->held[index]);
}

static int next_of_split(void *context, cf_slice *slice, cf_error *err)
{
    split_source *self = context;
    cf_bytes *in = &self->slices;

    if (in->left == 0)
        return 0;
    uint32_t rows = (uint32_t)cf_bytes_bounded(in, CF_PAGE_ROWS);
    int rc = cf_slice_reset(slice, &self->plan, rows, err);
    if (rc < 0)
        return rc;
    slice->untested = cf_bytes_varint(in);
    cf_bytes keep = cf_bytes_sized(in);
    if (rows == 0 || (keep.left && keep.left != cf_mask_words(rows) * 8))
        return refuse(err);
    for (size_t i = 0; i < keep.left; i++)
        ((uint8_t *)slice->keep)[i] &= keep.at[i];
    for (size_t i = 0; rc == 0 && i < cf_plan_pages(&self->plan); i++)
        rc = get_page(self, slice, i);
    slice->cells = cf_bytes_sized(in);
    if (in->failed || rc == -EBADMSG)
        return refuse(err);
    return rc < 0 ? cf_check(err, rc) : 1;
}

static void close_split(void *context)
{
    split_source *self = context;

    for (size_t i = 0; self->held && i < cf_plan_pages(&self->plan); i++)
        cf_vector_free(&self->held[i]);
    free(self->held);
    cf_plan_release(&self->plan);
    cf_buf_free(&self->bytes);
    free(self);
}

/* Checks a split, and takes its size off its end. */
static bool take_size(cf_bytes *split, cf_split_size *out)
{
    if (!cf_checksum_take(split) || split->left <= sizeof *out || split->at[0] != CF_SPLIT_VERSION)
        return false;
    split->left -= sizeof *out;
    memcpy(out, split->at + split->left, sizeof *out);
    return true;
}

int cf_split_measure(cf_bytes split, cf_split_size *out, cf_error *err)
{
    return take_size(&split, out) ? 0 : refuse(err);
}

static int load_split(split_source *self, cf_bytes split, cf_error *err)
{
    cf_split_size size;

    if (!take_size(&split, &size))
        return refuse(err);
    if (cf_buf_add(&self->bytes, split.at, split.left) < 0)
        return cf_check(err, -ENOMEM);
    self->slices = cf_bytes_of(self->bytes.data, split.left);
    int rc = get_plan(&self->slices, &self->plan, err);
    if (rc == 0 && !(self->held = calloc(cf_plan_pages(&self->plan) + 1, sizeof *self->held)))
        rc = cf_check(err, -ENOMEM);
    return rc;
}

int cf_split_open(cf_store *store, cf_bytes split, uint32_t batch_rows, cf_reader **out,
                  cf_error *err)
{
    split_source *self = calloc(1, sizeof *self);
    cf_prefetch *prefetch;

    *out = NULL;
    if (!self)
        return cf_check(err, -ENOMEM);
    self->plan.store = store;
    int rc = load_split(self, split, err);
    if (rc < 0) {
        close_split(self);
        return rc;
    }
    rc = cf_prefetch_open(&self->plan, (cf_slice_source){next_of_split, close_split, self},
                          &prefetch, err);
    return rc < 0 ? rc : cf_scan_of_prefetch(&self->plan, prefetch, batch_rows, false, out, err);
}
