/* A view's rows with each blob cell as struct<bytes,path>, the form in which tables of images and
 * sounds travel. */
#ifndef CF_RENDER_WITH_PATHS_H
#define CF_RENDER_WITH_PATHS_H
#include "src/query/view.h"

/* A row without a file has a null struct. The reader keeps the view open. */
int cf_scan_with_paths(cf_view *view, cf_reader **out, cf_error *err);
#endif
