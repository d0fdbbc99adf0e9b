/* What every public function shares: its errors, its options and the bytes that it hands out. */
#ifndef CF_API_CALL_H
#define CF_API_CALL_H
#include "colfs.h"
#include "src/locate/open.h"
#include "src/store/store.h"

/* Turns the engine's result into the public one. */
int cf_call_end(int rc, const cf_error *err, colfs_error *error);
/* Copies options, which may be NULL or any release's, to a struct of `size` bytes. `least` is its
 * size in the first release that had it. */
int cf_call_options(const void *given, void *options, size_t least, size_t size, cf_error *err);
/* Finds a dataset's path and opens its store, with cf_store_open's flags. */
int cf_call_store(const char *path, unsigned flags, cf_location *location, cf_store **out,
                  cf_error *err);
/* STORE/NAME, to be freed. */
int cf_call_path(const cf_store *store, const char *dataset, char **out, cf_error *err);
/* Lays out `count` items, each added with cf_buf_sized, as a list that one free releases. */
int cf_call_list(const cf_buf *items, size_t count, colfs_bytes **out, cf_error *err);
/* Hands the buffer's text out to be freed, or NULL if `rc` is a failure. Empties the buffer, and
 * returns the outcome. */
int cf_call_give_text(int rc, cf_buf *text, char **out, cf_error *err);
/* Calls `tell`, unless it is NULL, with each line. Uses the lines up. */
void cf_call_tell(cf_buf *lines, void (*tell)(void *context, const char *line), void *context);
#endif
