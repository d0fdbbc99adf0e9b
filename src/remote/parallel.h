/* Threads for work that waits on a server. The pool has only one for each CPU. */
#ifndef CF_REMOTE_PARALLEL_H
#define CF_REMOTE_PARALLEL_H
#include <pthread.h>

#include "src/base/error.h"

#define CF_PARALLEL_MAX 32

typedef int (*cf_parallel_fn)(void *context, size_t index, cf_error *err);

/* Runs each index below `count`, up to `width` at once. After a failure no more are started, and
 * the first failure is returned. Cancelling the caller cancels them all. */
int cf_parallel(size_t count, size_t width, cf_parallel_fn run, void *context, cf_error *err);
/* When a thread that waits for another should next ask whether it is cancelled. */
struct timespec cf_parallel_next_poll(void);
/* Sleeps for a random time that doubles with each attempt, from about 50 ms to about 2 s. */
void cf_back_off(unsigned attempt);
#endif
