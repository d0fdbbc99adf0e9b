#include "fs/compat/proc_text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "codec/core/buf.h"

long long cf_proc_status_field(const char *status, const char *label)
{
    const char *at = strstr(status, label);

    return at ? strtoll(at + strlen(label), NULL, 10) : -1;
}

uint64_t cf_proc_status_mask(const char *status, const char *label)
{
    const char *at = strstr(status, label);

    return at ? strtoull(at + strlen(label), NULL, 16) : 0;
}

void cf_proc_stat_name(const char *stat, char *out, size_t room)
{
    const char *open = strchr(stat, '('), *close = open ? strrchr(open, ')') : NULL;

    snprintf(out, room, "%.*s", close ? (int)(close - open - 1) : 0, close ? open + 1 : "");
}

/* The number that lies so many spaces further on, or -1. */
static long long number_after(const char *at, int spaces)
{
    for (; at && spaces > 0; spaces--)
        at = *at ? strchr(at + 1, ' ') : NULL;
    return at ? strtoll(at, NULL, 10) : -1;
}

long long cf_proc_stat_field(const char *stat, int field)
{
    /* The second field is a name in parentheses, which may hold anything. */
    return number_after(strrchr(stat, ')'), field - 2);
}

cf_process_state cf_proc_statm_state(const char *statm)
{
    /* An exiting process has given up its memory, and one in execve has loaded no code yet. */
    if (number_after(statm, 0) == 0)
        return CF_PROCESS_EXITING;
    return number_after(statm, 3) > 0 ? CF_PROCESS_RUNNING : CF_PROCESS_EXECUTING;
}

bool cf_proc_syscall_creates(const char *call)
{
    unsigned long long words[4]; /* the call's number and first arguments */
    char *rest;

    for (size_t i = 0; i < CF_COUNT(words); i++, call = rest)
        words[i] = strtoull(call, &rest, 0);
#ifdef SYS_open
    if (words[0] == SYS_open)
        return words[2] & O_EXCL;
#endif
    return words[0] == SYS_openat && (words[3] & O_EXCL);
}
