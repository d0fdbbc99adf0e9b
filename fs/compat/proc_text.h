/* Reads the text of files in /proc/PID, as proc(5) lays it out. Any string is safe to give. */
#ifndef CF_FS_PROC_TEXT_H
#define CF_FS_PROC_TEXT_H
#include "fs/compat/process.h"

/* The number after a label of `status`, or -1. */
long long cf_proc_status_field(const char *status, const char *label);
/* A set of signals there, or 0. */
uint64_t cf_proc_status_mask(const char *status, const char *label);
void cf_proc_stat_name(const char *stat, char *out, size_t room);
/* A number of `stat`, whose fields count from 1, after the second; or -1. */
long long cf_proc_stat_field(const char *stat, int field);
cf_process_state cf_proc_statm_state(const char *statm);
/* Whether `syscall` shows an open with O_EXCL. */
bool cf_proc_syscall_creates(const char *call);
#endif
