#include "fs/compat/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fs/compat/proc_text.h"
#include "fs/tree/state.h"
#include "src/base/io.h"

#define TEXT_BYTES CF_PROC_TEXT_BYTES
/* Fields of /proc/PID/stat, as proc(5) numbers them. */
#define STAT_PARENT 4
#define STAT_FLAGS 9
#define STAT_START_TIME 22
#define STAT_EXIT_CODE 52
#define FORKED_WITHOUT_EXEC 0x40 /* among the flags */
#define FEW_DESCRIPTORS 32
#define SLEEP_TRIES 1000
#define SLEEP_MICROSECONDS 1000

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int proc = -1, newest = -1;

/* A /proc of another PID namespace would speak of other processes. */
static void open_proc(void)
{
    char self[32] = "";

    if (readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid())
        return;
    proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    newest = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
}

static int open_of(pid_t process, const char *name)
{
    char path[64];

    pthread_once(&once, open_proc);
    snprintf(path, sizeof path, "%d/%s", process, name);
    return openat(proc, path, O_RDONLY | O_CLOEXEC);
}

static size_t read_of(pid_t process, const char *name, char text[TEXT_BYTES])
{
    int fd = open_of(process, name);
    ssize_t len = fd < 0 ? -1 : read(fd, text, TEXT_BYTES - 1);

    cf_io_close(fd);
    text[CF_MAX(len, 0)] = '\0';
    return (size_t)CF_MAX(len, 0);
}

static long long stat_field(pid_t process, int field)
{
    char text[TEXT_BYTES];

    return read_of(process, "stat", text) ? cf_proc_stat_field(text, field) : -1;
}

bool cf_process_describe(pid_t process, cf_program *out)
{
    char text[TEXT_BYTES];

    *out = (cf_program){0};
    if (process <= 0 || !read_of(process, "stat", text))
        return false;
    cf_proc_stat_name(text, out->name, sizeof out->name);
    out->parent = (pid_t)cf_proc_stat_field(text, STAT_PARENT);
    out->started = cf_proc_stat_field(text, STAT_START_TIME);
    return true;
}

int cf_process_open_name(pid_t process)
{
    return open_of(process, "comm");
}

bool cf_process_is_named(int descriptor, const char *name)
{
    char text[TEXT_BYTES];
    size_t len = strlen(name);

    return pread(descriptor, text, sizeof text, 0) == (ssize_t)len + 1 && !memcmp(text, name, len);
}

size_t cf_process_arguments(pid_t process, char out[CF_PROC_TEXT_BYTES])
{
    return read_of(process, "cmdline", out);
}

/* The kernel turns a signal that is not caught into SIGKILL, unless it dumps core. */
bool cf_process_is_interrupted(pid_t thread)
{
    const uint64_t stopping = 1U << (SIGKILL - 1) | 1U << (SIGINT - 1) | 1U << (SIGQUIT - 1);
    char status[TEXT_BYTES];

    if (cf_process_state_of(thread) != CF_PROCESS_RUNNING || !read_of(thread, "status", status))
        return false;
    return (cf_proc_status_mask(status, "\nSigPnd:") | cf_proc_status_mask(status, "\nShdPnd:")) &
           ~cf_proc_status_mask(status, "\nSigBlk:") & stopping;
}

/* A thread that has not run since the last look has the same count of context switches. */
bool cf_process_any_blocked(cf_idset *blocked)
{
    char status[TEXT_BYTES];
    glob_t threads = {0};
    bool found = false;

    glob("/proc/[0-9]*/task/*", GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc && !found; i++) {
        pid_t thread = (pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10);
        if (!read_of(thread, "status", status) || !strstr(status, "\nState:\tD") ||
            !strstr(status, "\nVmSize:"))
            continue;
        uint64_t switches = (uint64_t)cf_proc_status_field(status, "\nvoluntary_ctxt_switches:");
        found = cf_idset_add(blocked, switches << 32 | (uint32_t)thread) == 0;
    }
    globfree(&threads);
    return found;
}

bool cf_process_exists(pid_t id)
{
    /* Signal 0 is not sent: this only asks whether the thread leads its process. */
    return tgkill(id, id, 0) == 0 || errno != ESRCH;
}

pid_t cf_process_of(pid_t thread)
{
    char status[TEXT_BYTES];

    if (thread <= 0 || cf_process_exists(thread) || !read_of(thread, "status", status))
        return thread;
    long long process = cf_proc_status_field(status, "\nTgid:");
    return process > 0 ? (pid_t)process : thread;
}

pid_t cf_process_parent(pid_t process)
{
    char status[TEXT_BYTES];

    return read_of(process, "status", status) ? (pid_t)cf_proc_status_field(status, "\nPPid:") : -1;
}

cf_process_state cf_process_state_of(pid_t thread)
{
    char text[TEXT_BYTES];

    return read_of(thread, "statm", text) ? cf_proc_statm_state(text) : CF_PROCESS_UNSEEN;
}

bool cf_process_was_killed(pid_t thread)
{
    long long code = stat_field(thread, STAT_EXIT_CODE);

    return code > 0 && (code & 127) != 0;
}

bool cf_process_is_dying(pid_t process)
{
    char status[TEXT_BYTES];

    if (cf_process_state_of(process) != CF_PROCESS_EXITING || !cf_process_was_killed(process) ||
        !read_of(process, "status", status))
        return false;
    return !strstr(status, "\nState:\tZ") || cf_proc_status_field(status, "\nThreads:") > 1;
}

/* The kernel shows a thread's system call only once the thread sleeps. */
static bool read_system_call(pid_t thread, char text[TEXT_BYTES])
{
    for (int tries = 0; tries < SLEEP_TRIES && read_of(thread, "syscall", text); tries++) {
        if (strncmp(text, "running", strlen("running")) != 0)
            return true;
        usleep(SLEEP_MICROSECONDS);
    }
    return false;
}

bool cf_process_may_be_creating(pid_t thread)
{
    char text[TEXT_BYTES];

    return cf_process_state_of(thread) != CF_PROCESS_RUNNING || !read_system_call(thread, text) ||
           cf_proc_syscall_creates(text);
}

int64_t cf_process_start_time(pid_t process)
{
    long long ticks = stat_field(process, STAT_START_TIME);

    return ticks < 0 ? -1 : ticks * (CF_SECOND / sysconf(_SC_CLK_TCK));
}

static cf_verdict unreadable(pid_t process)
{
    if (errno == ENOENT || errno == ESRCH)
        return CF_HELD_BY_NONE;
    return cf_process_state_of(process) == CF_PROCESS_EXITING ? CF_HELD_BY_NONE : CF_HELD_PERHAPS;
}

/* AT_STATX_DONT_SYNC keeps the kernel from asking any filesystem, this one included. */
static cf_verdict descriptor_holds(pid_t process, int folder, const char *name, dev_t device,
                                   uint64_t number)
{
    struct statx file;
    struct stat link;

    if (statx(folder, name, AT_STATX_DONT_SYNC, STATX_INO, &file) < 0) {
        /* If the link can be read, it is the file's own filesystem that refuses. */
        char first;
        return readlinkat(folder, name, &first, 1) < 0 ? unreadable(process) : CF_HELD_BY_NONE;
    }
    if (file.stx_ino != number ||
        (device && makedev(file.stx_dev_major, file.stx_dev_minor) != device))
        return CF_HELD_BY_NONE;
    if (fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) < 0)
        return unreadable(process);
    return link.st_mode & S_IWUSR ? CF_HELD : CF_HELD_BY_NONE;
}

static cf_verdict find_descriptor(pid_t process, dev_t device, uint64_t number, size_t most,
                                  int *fd)
{
    _Alignas(struct dirent64) char entries[TEXT_BYTES];
    cf_verdict verdict = CF_HELD_BY_NONE;
    int folder = open_of(process, "fd");
    ssize_t len = -1;

    while (folder >= 0 && most > 0 && verdict == CF_HELD_BY_NONE &&
           (len = getdents64(folder, entries, sizeof entries)) > 0) {
        for (ssize_t at = 0; at < len && most > 0 && verdict == CF_HELD_BY_NONE; most--) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            if (entry->d_name[0] != '.')
                verdict = descriptor_holds(process, folder, entry->d_name, device, number);
            if (verdict == CF_HELD)
                *fd = (int)strtol(entry->d_name, NULL, 10);
            at += entry->d_reclen;
        }
    }
    if (len < 0)
        verdict = unreadable(process);
    cf_io_close(folder);
    return verdict;
}

cf_verdict cf_process_holds(pid_t process, dev_t device, uint64_t number)
{
    int fd;

    return find_descriptor(process, device, number, SIZE_MAX, &fd);
}

cf_verdict cf_process_holds_low(pid_t process, dev_t device, uint64_t number)
{
    int fd;

    return find_descriptor(process, device, number, FEW_DESCRIPTORS, &fd);
}

int cf_process_descriptor(pid_t process, dev_t device, uint64_t number)
{
    int fd = -1;

    find_descriptor(process, device, number, SIZE_MAX, &fd);
    return fd;
}

bool cf_process_is_childless(pid_t thread)
{
    char name[48], first;

    snprintf(name, sizeof name, "task/%d/children", thread);
    int fd = open_of(thread, name);
    bool childless = fd >= 0 && read(fd, &first, 1) == 0;
    cf_io_close(fd);
    return childless;
}

bool cf_process_is_fork(pid_t process)
{
    long long flags = stat_field(process, STAT_FLAGS);

    return flags > 0 && (flags & FORKED_WITHOUT_EXEC);
}

pid_t cf_process_newest(void)
{
    char text[32] = "";

    pthread_once(&once, open_proc);
    return pread(newest, text, sizeof text - 1, 0) > 0 ? (pid_t)strtol(text, NULL, 10) : -1;
}
