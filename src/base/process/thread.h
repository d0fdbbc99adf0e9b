/* Starts the engine's own threads. They block every signal, so that a signal reaches a thread of
 * the program, which expects it. */
#ifndef CF_THREAD_H
#define CF_THREAD_H
#include <pthread.h>

/* As pthread_create, but returns 0 or -errno. */
int cf_thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                    void *argument);
#endif
