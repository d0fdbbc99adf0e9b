/* The stores that open datasets read. Those of one store share a handle, and so its descriptors and
 * its cache. Any thread may call these. */
#ifndef CF_API_STORES_H
#define CF_API_STORES_H
#include "src/locate/locate.h"
#include "src/store/store.h"

/* Finds a dataset's path, and opens its store for reading unless it is open. */
int cf_stores_acquire(const char *path, cf_location *location, cf_store **out, cf_error *err);
void cf_stores_release(cf_store *store); /* Accepts NULL. */
#endif
