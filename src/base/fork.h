/* Makes fork safe: it waits until no other thread is in the middle of the engine's work, and then
 * holds the engine's locks. All of the engine's part in a fork runs from here, in one order. */
#ifndef CF_FORK_H
#define CF_FORK_H
#include <pthread.h>
#include <stdbool.h>

/* Around work that a child could not finish. These nest, and only the outermost waits for a fork,
 * so its caller must hold no lock that such work takes. */
void cf_fork_defer(void);
void cf_fork_allow(void);
/* Whether this process was forked in the middle of another thread's work after all, because that
 * went on too long. */
bool cf_fork_was_unsafe(void);

/* A lock that is held across each fork. No other is taken under it. */
typedef struct cf_fork_guard {
    pthread_mutex_t *mutex;
    void (*before)(void), (*in_child)(void); /* Called with the lock held. May be NULL. */
    struct cf_fork_guard *next;
    _Atomic bool registered;
} cf_fork_guard;

/* Call it before taking the lock; a repeat costs nothing. A guard lasts as long as the process. */
void cf_fork_register(cf_fork_guard *guard);
#endif
