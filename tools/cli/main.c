/* The colfs command: finds the command, prints help, and sets the exit status. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "codec/core/simd.h"
#include "src/base/cancel.h"
#include "src/base/io.h"
#include "src/manifest/manifest.h"
#include "tools/cli/bucket.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

enum { SUCCESS, FAILURE, MISUSE };

static const cf_command *const commands[] = {
    &cf_mount_command,  &cf_unmount_command, &cf_import_command, &cf_scan_command,
    &cf_info_command,   &cf_log_command,     &cf_update_command, &cf_delete_command,
    &cf_tag_command,    &cf_diff_command,    &cf_alter_command,  &cf_restore_command,
    &cf_index_command,  &cf_compact_command, &cf_vacuum_command, &cf_verify_command,
    &cf_errors_command, &cf_add_command,     &cf_copy_command,   &cf_stats_command,
};

static void describe_all(cf_buf *out)
{
    cf_buf_printf(out, "Usage: colfs COMMAND [ARGUMENT]...\n\n"
                       "Columnar datasets as directories: a column is a file.\n\n"
                       "  colfs mount store mnt\n"
                       "  cp trips.csv mnt/\n"
                       "  sort -n mnt/trips/fare | tail\n\nCommands:\n");
    for (size_t i = 0; i < CF_COUNT(commands); i++)
        cf_buf_printf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    cf_buf_printf(out,
                  "\nA DATASET is STORE/NAME or MNT/NAME, and a mount point serves as a STORE.\n"
                  "So does a place in a bucket, s3://BUCKET/PREFIX.\n"
                  "See colfs COMMAND --help, colfs --version, and .help in a mount.\n");
}

static void describe(const cf_command *command, cf_buf *out)
{
    cf_buf_printf(out, "Usage: colfs %s %s%s\n\n%s.\n%s\n\nOptions:\n", command->name,
                  command->operands, command->options[0].name ? " [OPTION]..." : "",
                  command->summary, command->details);
    for (const cf_option *option = command->options; option->name; option++) {
        char letter[8] = "", form[64];
        if (option->letter)
            snprintf(letter, sizeof letter, "-%c,", option->letter);
        snprintf(form, sizeof form, "%-4s--%s %s", letter, option->name,
                 option->value ? option->value : "");
        cf_buf_printf(out, "  %-27s %s%s\n", form, option->help,
                      option->repeats ? " (repeatable)" : "");
    }
    cf_buf_printf(out, "  %-27s %s\n", "-h, --help", "print this");
}

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static int find_command(cf_call *call, const char *word)
{
    const char *name = strcmp(word, "umount") == 0 ? "unmount" : word;

    for (size_t i = 0; i < CF_COUNT(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            call->command = commands[i];
    if (!call->command)
        return cf_call_misuse(call, "unknown %s %s", word[0] == '-' ? "option" : "command", word);
    return 0;
}

/* mount(8) runs `colfs STORE MNT -o OPTIONS` for a filesystem of type fuse.colfs. */
static bool is_mount_helper_call(char **words, size_t count)
{
    return count == 4 && strcmp(words[2], "-o") == 0 && find_command(&(cf_call){0}, words[0]) < 0;
}

static int dispatch(cf_call *call, char **words, size_t count)
{
    if (cf_simd_problem())
        return cf_call_misuse(call, "%s", cf_simd_problem());
    if (is_either(words[0], "--version", "-V")) {
        cf_buf_printf(&call->out, "colfs %s (format %d, SIMD kernel %s)\n", COLFS_VERSION,
                      CF_FORMAT_VERSION, cf_simd_name());
        return 0;
    }
    bool help = is_either(words[0], "--help", "-h") || strcmp(words[0], "help") == 0;
    if (help && count == 1) {
        describe_all(&call->out);
        return 0;
    }
    bool unnamed = !help && is_mount_helper_call(words, count);
    int rc = find_command(call, unnamed ? "mount" : words[help]);
    if (rc == 0 && !help)
        rc = cf_call_parse(call, words + !unnamed, count - !unnamed);
    if (rc < 0)
        return rc;
    if (!help && !call->help)
        return cf_call_run(call);
    describe(call->command, &call->out);
    return 0;
}

static int flush(cf_call *call, int fd)
{
    if (call->out.failed)
        return cf_check(&call->err, -ENOMEM);
    int rc = cf_io_write(fd, call->out.data, call->out.len);
    return rc < 0 ? cf_fail(&call->err, rc, "cannot write the output: %s", strerror(-rc)) : 0;
}

/* A mount refuses a write at its close, which a shell does not report. */
static int close_output(cf_call *call)
{
    if (close(STDOUT_FILENO) == 0 || errno == EBADF)
        return 0;
    return cf_fail_errno(&call->err,
                         "the output was refused (in a mount, `colfs errors` says why)");
}

static bool say_waiting(void *said, const char *holder, int64_t milliseconds)
{
    if (milliseconds >= 1000 && !*(bool *)said) {
        cf_say("waiting for %s, which is writing to the store", holder);
        *(bool *)said = true;
    }
    return false;
}

int main(int argc, char **argv)
{
    cf_call call = {0};
    bool said_waiting = false;
    const cf_cancel_hook hook = {.waiting = say_waiting, .context = &said_waiting};

    cf_cancel_set(&hook);
    cf_manifest_tune_process();
    /* A file size limit is then a failed write, which leaves the store as it was. */
    signal(SIGXFSZ, SIG_IGN);
    if (argc < 2) {
        describe_all(&call.out);
        flush(&call, STDERR_FILENO);
        cf_call_free(&call);
        return MISUSE;
    }
    int rc = dispatch(&call, argv + 1, (size_t)argc - 1);
    cf_progress_stop();
    int flushed = flush(&call, STDOUT_FILENO);
    if (flushed == 0 && rc == 0)
        flushed = close_output(&call);
    if (flushed < 0)
        rc = flushed;
    if (rc < 0 && rc != -EPIPE)
        cf_say("%s", call.err.message[0] ? call.err.message : strerror(-rc));
    if (call.misused)
        fprintf(stderr, "Try: colfs %s%s--help\n", call.command ? call.command->name : "",
                call.command ? " " : "");
    cf_call_free(&call);
    return call.misused ? MISUSE : rc < 0 ? FAILURE : SUCCESS;
}
