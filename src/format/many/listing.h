/* The table files that some paths stand for, in the order in which their rows come. */
#ifndef CF_MANY_LISTING_H
#define CF_MANY_LISTING_H
#include "codec/core/buf.h"
#include "src/base/error.h"

typedef struct cf_listed_file {
    char *path; /* "-" is standard input */
    bool named; /* by the caller, and not found in a directory */
} cf_listed_file;

/* Zeroed, it is empty. */
typedef struct cf_file_listing {
    cf_listed_file *files;
    size_t count;
    size_t shared; /* how much of every path is the directory that holds them all */
    cf_buf notes;  /* a line for each document that was passed over */
} cf_file_listing;

/* Fills an empty listing, which must be freed even after a failure. A directory stands for every
 * file below it, through links too, with numbers in names sorted by value. Passed over are names
 * that start with a dot or an underscore and are not KEY=VALUE, and documents such as a README. A
 * directory with no other file, or that belongs to a table with a log of its own, is -EINVAL. */
int cf_file_listing_make(const char *const *paths, size_t count, cf_file_listing *out,
                         cf_error *err);
void cf_file_listing_free(cf_file_listing *listing);
#endif
