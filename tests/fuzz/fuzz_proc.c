/* The input is read as each file of /proc/PID, and as a process's name, which must not pass for the
 * fields that follow it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fs/proc_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *stat;

    cf_proc_status_field(text, "\nTgid:");
    cf_proc_stat_field(text, 9);
    cf_proc_statm_state(text);
    cf_proc_syscall_creates(text);
    if (asprintf(&stat, "1 (%s) S 4 5 6\n", text) < 0 || cf_proc_stat_field(stat, 5) != 5 ||
        cf_proc_stat_field(stat, 7) != -1)
        abort();
    free(stat);
    free(text);
    return 0;
}
