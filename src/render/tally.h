/* What the Parquet pages of one slice hold: from stored counts where they tell, else by decoding.
 */
#ifndef CF_RENDER_TALLY_H
#define CF_RENDER_TALLY_H
#include "src/format/parquet/write/page.h"
#include "src/render/form.h"

typedef struct cf_tallied {
    cf_portion portion;
    cf_parquet_tally tally;
    bool repetitive; /* its strings take so little room that a dictionary is worth a try */
    bool by_zones;   /* the values were not seen, so the zonemap must give their bounds */
} cf_tallied;

/* Replaces `pages` with a cf_tallied for each leaf of each portion, portion after portion. */
int cf_tally_slice(cf_form *form, cf_slice *slice, cf_buf *pages, cf_error *err);
/* Whether tallying even a whole slice decodes it. */
bool cf_tally_decodes(const cf_form *form);
#endif
