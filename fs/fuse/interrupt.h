/* Ends a request's work or wait early: when its caller is being stopped by a signal, or when others
 * queue behind it for the directory that the kernel has locked on its behalf. */
#ifndef CF_FS_INTERRUPT_H
#define CF_FS_INTERRUPT_H
#include <fuse_lowlevel.h>

#include "fs/tree/state.h"

/* Watches what this thread does next. */
void cf_interrupt_watch(fuse_req_t req);
/* The request that is watched holds a directory's lock in the kernel. */
void cf_interrupt_hold_directory(void);
/* Must come before the reply. Returns `rc`, or -EBUSY if the request gave way to others. */
int cf_interrupt_end(cf_request *request, int rc);
#endif
