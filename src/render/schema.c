/* The text of `.schema`. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "codec/text/text.h"
#include "src/query/view.h"
#include "src/render/render.h"

static int add_line(const cf_field *field, const cf_column_stats *stats, cf_buf *out)
{
    const char *null = cf_text_null(CF_AS_COLUMN);
    cf_text_run range = {.count = stats->range.count, .dialect = CF_AS_COLUMN, .after = '\t'};
    char type[CF_TYPE_NAME_MAX];

    cf_text_string(field->name, strlen(field->name), CF_AS_COLUMN, out);
    cf_buf_printf(out, "\t%s\t%" PRIu64 "\t", cf_type_name(field->type, type), stats->nulls);
    if (range.count == 0)
        cf_buf_printf(out, "%s\t%s\t", null, null);
    else
        cf_text_format(&stats->range, &range, out);
    return cf_buf_printf(out, "%" PRIu64 "\n", stats->stored);
}

int cf_render_schema(cf_view *view, cf_buf *out, cf_error *err)
{
    const cf_schema *schema = cf_view_schema(view);
    cf_column_stats stats = {0};

    int rc = cf_check(err, cf_buf_printf(out, "name\ttype\tnulls\tmin\tmax\tbytes\n"));
    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        rc = cf_view_stats(view, &schema->fields[i], &stats, err);
        if (rc == 0)
            rc = cf_check(err, add_line(&schema->fields[i], &stats, out));
    }
    cf_column_stats_free(&stats);
    return rc;
}
