/* Ending a mount that cannot end itself. fs.h has the usual way. */
#ifndef CF_FS_MOUNTS_H
#define CF_FS_MOUNTS_H
#include "src/base/error.h"

/* Removes a mount whose daemon has died, even if programs are still inside it. */
int cf_fs_clear_dead(const char *mountpoint, cf_error *err);
#endif
