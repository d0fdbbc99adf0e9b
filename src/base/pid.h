/* Naming other processes in messages. */
#ifndef CF_PID_H
#define CF_PID_H
#include <stdint.h>
#include <sys/types.h>

#define CF_PID_NAME_MAX 160

/* This process and its namespace, as a number above 0 and below 2^35. */
uint64_t cf_pid_token(void);
/* 0 unless the token is of a process in this namespace. */
pid_t cf_pid_of_token(uint64_t token);
/* "process 12 (colfs import s/t)", or "another process" for 0. */
const char *cf_pid_name(pid_t pid, char name[CF_PID_NAME_MAX]);
#endif
