/* Whether any process still holds a file that was opened for writing.
 *
 * The kernel sends FLUSH at every close of every duplicate, and RELEASE only after the last close
 * has returned, too late for its error and for the next command. So the last FLUSH is told from
 * the others by a look at those who can hold the file: the opener, the writers, and the processes
 * that started since the open. Shells need this, since they copy and close descriptors around every
 * redirection. */
#ifndef CF_FS_LAST_CLOSE_H
#define CF_FS_LAST_CLOSE_H
#include "fs/compat/process.h"
#include "src/base/idset.h"

typedef struct cf_last_close {
    dev_t device;
    uint64_t number;
    pid_t opener;
    pid_t newest; /* process id at the open, or -1 */
    int64_t opened;
    cf_idset writers;
    cf_idset callers;  /* the writers' ancestors, below the opener */
    pid_t last_writer; /* a thread */
    bool written;
    bool is_own; /* the opener wrote first, and not as its standard output or error */
} cf_last_close;

void cf_last_close_start(cf_last_close *last_close, pid_t process, dev_t device, uint64_t number);
void cf_last_close_free(cf_last_close *last_close);
/* Returns 0 or -ENOMEM. */
int cf_last_close_add_writer(cf_last_close *last_close, pid_t thread);
/* Whether the close of an exiting thread is that of a writer which a signal has killed. A bystander
 * that inherited the file, such as a background job or a worker of Python's, may die without harm.
 */
bool cf_last_close_is_death(const cf_last_close *last_close, pid_t thread, cf_verdict verdict);
/* `thread` is closing the file. Other closes of it must wait meanwhile. With `roughly`, an opener
 * that has no children is taken to be the only holder, and only its first descriptors are looked
 * at, so that closing many files does not take their number squared. */
cf_verdict cf_last_close_check(const cf_last_close *last_close, pid_t thread, bool roughly);
#endif
