/* Requests that libfuse refused by itself, for lack of memory. Any of them may have been a write,
 * so a file that was open for writing at the time must not commit. */
#ifndef CF_FS_DROPPED_H
#define CF_FS_DROPPED_H
#include "src/base/error.h"

/* Takes over libfuse's log, since an error logged with errno at ENOMEM is all that tells of them.
 * It still goes to standard error. */
void cf_dropped_watch(void);
unsigned cf_dropped_count(void);
/* Fails with -ENOMEM if the count has moved on. */
int cf_dropped_check(unsigned count, cf_error *err);
#endif
