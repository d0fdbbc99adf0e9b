/* One pass over a form's slices: the pool measures or writes several at once, and the caller gets
 * them in order. */
#ifndef CF_PASS_H
#define CF_PASS_H
#include "src/render/form.h"

/* What became of one slice. */
typedef struct cf_passed {
    cf_slice slice;
    cf_buf portions; /* of cf_portion */
    bool written;    /* `bytes` has the one portion, if any */
    cf_buf bytes;
} cf_passed;

typedef struct cf_pass {
    /* Write slices rather than only measure them; those with blobs never are. `visit` may clear
     * this, though slices already under way still come written. */
    bool write;
    /* Returns 0 to go on, 1 to stop, or -errno. It may use the slice and the bytes as its own. */
    int (*visit)(struct cf_pass *pass, cf_passed *passed, cf_error *err);
    /* If set, this fills `portions` in place of cf_form_measure, with records of its own. */
    int (*measure)(cf_form *form, cf_slice *slice, cf_buf *portions, cf_error *err);
    bool decodes; /* even to measure a whole slice */
} cf_pass;

int cf_pass_run(cf_pass *pass, cf_form *form, cf_error *err);
#endif
