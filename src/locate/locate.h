/* Turns what a user names, STORE, MNT, STORE/DS or MNT/DS, into a store and a dataset.
 *
 * A mount point stands for its store, found in /proc/self/mountinfo. Nothing is opened or made. */
#ifndef CF_LOCATE_H
#define CF_LOCATE_H
#include <limits.h>

#include "src/base/batch.h"

typedef struct cf_location {
    char store[PATH_MAX];
    char dataset[CF_NAME_MAX + 1]; /* empty if a store was named */
    bool mounted;                  /* it was named through a mount point */
    bool read_only;                /* that mount is read-only */

} cf_location;

/* The mount in which a path lies. */
typedef struct cf_mount {
    char point[PATH_MAX], store[PATH_MAX]; /* both absolute; the store may be an address */
    char inside[2 * PATH_MAX]; /* the path from the mount's root, which a bind mount may hide */
    char device[24];           /* as the table of mounts spells it */
    bool covers;               /* the path is the mount point, or lies below it */
    bool read_only;
} cf_mount;

/* Returns 1 if `path` is a colfs mount point, whether or not its daemon lives; else 0 or -errno. */
int cf_locate_mount(const char *path, cf_mount *out, cf_error *err);
/* Through a mount point, this and the next two wait for the commit of every closed file. A dataset
 * is -EINVAL. */
int cf_locate_store(const char *path, cf_location *out, cf_error *err);
/* The store need not exist yet. A path that is itself a store or a mount point is -EINVAL. */
int cf_locate_dataset(const char *path, cf_location *out, cf_error *err);
/* A store or mount point if the path is one, else a dataset. */
int cf_locate(const char *path, cf_location *out, cf_error *err);
#endif
