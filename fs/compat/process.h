/* What /proc tells about the processes that use the mount. */
#ifndef CF_FS_PROCESS_H
#define CF_FS_PROCESS_H
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "src/base/idset.h"

#define CF_PROC_TEXT_BYTES 4096

typedef enum cf_process_state {
    CF_PROCESS_UNSEEN, /* gone, or hidden from the daemon */
    CF_PROCESS_RUNNING,
    CF_PROCESS_EXITING,
    /* In execve, which closes descriptors under a lock that most of /proc/PID waits for. */
    CF_PROCESS_EXECUTING
} cf_process_state;

typedef enum cf_verdict { CF_HELD_BY_NONE, CF_HELD, CF_HELD_PERHAPS } cf_verdict;

typedef struct cf_program {
    char name[16];
    pid_t parent;
    int64_t started; /* in clock ticks since boot */
} cf_program;

/* Zeroes `out` if the process cannot be seen. */
bool cf_process_describe(pid_t process, cf_program *out);
/* A descriptor for cf_process_is_named, or -1. It never passes to another process of that id. */
int cf_process_open_name(pid_t process);
/* False also if the process has ended. It costs far less than describing the process. */
bool cf_process_is_named(int descriptor, const char *name);
/* Gives the start of its command line, with a NUL after it, and returns the length. */
size_t cf_process_arguments(pid_t process, char out[CF_PROC_TEXT_BYTES]);
/* Whether a thread has yet to act on Ctrl-C, Ctrl-\ or a signal that ends it. */
bool cf_process_is_interrupted(pid_t thread);
/* Whether some thread is blocked in the kernel, as it was at the last look. `blocked` remembers. */
bool cf_process_any_blocked(cf_idset *blocked);
/* Whether an id is that of a process, and not unused or a further thread's. */
bool cf_process_exists(pid_t id);
/* The process of a thread, or the thread itself where that cannot be seen. */
pid_t cf_process_of(pid_t thread);
/* The parent of a process, or -1. */
pid_t cf_process_parent(pid_t process);
/* Never waits for the process. */
cf_process_state cf_process_state_of(pid_t thread);
/* Whether an exiting thread was ended by a signal. */
bool cf_process_was_killed(pid_t thread);
/* Whether a signal has ended it, and it may still have files to close. */
bool cf_process_is_dying(pid_t process);
/* Whether a thread that waits for the mount is in an open with O_EXCL. True if that is unknown. */
bool cf_process_may_be_creating(pid_t thread);
/* In nanoseconds since boot, rounded down to a clock tick, or -1. */
int64_t cf_process_start_time(pid_t process);
/* Whether it has a descriptor that writes to this file. Device 0 stands for any. */
cf_verdict cf_process_holds(pid_t process, dev_t device, uint64_t number);
/* The same, but it looks only at its first few descriptors. */
cf_verdict cf_process_holds_low(pid_t process, dev_t device, uint64_t number);
/* The lowest such descriptor, or -1. */
int cf_process_descriptor(pid_t process, dev_t device, uint64_t number);
/* False if that is not known. */
bool cf_process_is_childless(pid_t thread);
/* Whether it still runs the program that forked it. */
bool cf_process_is_fork(pid_t process);
/* The id most recently given to a process or thread, or -1. */
pid_t cf_process_newest(void);
#endif
