/* The input is read as each file of /proc. It is also put there as a process's name and as a
 * store's path, which must not pass for the fields that follow. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codec/core/buf.h"
#include "fs/compat/proc_text.h"
#include "src/locate/mount_table.h"

static void check_mount(const char *store)
{
    cf_mount_line entry;
    cf_buf line = {0};

    cf_buf_printf(&line, "7 1 0:50 / /mnt ro,nosuid shared:2 - fuse.colfs ");
    for (const char *at = store; *at; at++)
        cf_buf_printf(&line, strchr(" \t\n\\#", *at) ? "\\%03o" : "%c", *at);
    cf_buf_printf(&line, " rw,user_id=0\n");
    if (!cf_mount_line_parse((char *)line.data, &entry) || strcmp(entry.source, store) != 0 ||
        strcmp(entry.point, "/mnt") != 0 || !entry.read_only)
        abort();
    cf_buf_free(&line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *stat;

    cf_proc_status_field(text, "\nTgid:");
    cf_proc_stat_field(text, 9);
    cf_proc_status_mask(text, "\nSigPnd:");
    cf_proc_stat_name(text, (char[16]){0}, 16);
    cf_proc_statm_state(text);
    cf_proc_syscall_creates(text);
    if (asprintf(&stat, "1 (%s) S 4 5 6\n", text) < 0 || cf_proc_stat_field(stat, 5) != 5 ||
        cf_proc_stat_field(stat, 7) != -1)
        abort();
    check_mount(text);
    cf_mount_line_parse(text, &(cf_mount_line){0});
    free(stat);
    free(text);
    return 0;
}
