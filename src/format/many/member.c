#include "src/format/many/member.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"

static int open_input(cf_member *member, int directory, cf_error *err)
{
    bool standard = strcmp(member->file->path, "-") == 0;
    struct stat status;

    member->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(member->file->path, O_RDONLY | O_CLOEXEC);
    if (member->fd < 0 || fstat(member->fd, &status) < 0)
        return cf_fail_errno(err, "cannot be read");
    member->pipe = standard || !S_ISREG(status.st_mode);
    return cf_spool_from_fd(directory, member->fd, &member->input, err);
}

static int check_is_table(const cf_member *member, const char *name, cf_error *err)
{
    uint8_t head[CF_FORMAT_HEAD_BYTES];
    size_t len;

    if (cf_source_classify(name, &(cf_source_name){0}))
        return 0;
    int rc = cf_spool_read(member->input, 0, head, sizeof head, &len, err);
    const cf_format *format = rc == 0 ? cf_format_recognise(head, len) : NULL;
    if (rc < 0 || (format && format->typed))
        return rc;
    return cf_fail(err, -EINVAL,
                   "it is not named as a table; name the files to import, or give --format");
}

int cf_member_open(cf_member *member, const cf_source_options *options, cf_buf *report,
                   cf_error *err)
{
    const char *path = member->file->path, *slash = strrchr(path, '/');
    const cf_format *format = NULL;

    cf_member_close(member);
    cf_source_options own = *options;
    own.name = slash ? slash + 1 : strcmp(path, "-") ? path : NULL;
    own.found = &format;
    int rc = member->input ? 0 : open_input(member, options->directory, err);
    if (rc == 0 && !member->file->named && !options->format)
        rc = check_is_table(member, own.name, err);
    if (rc == 0)
        rc = cf_source_open(member->input, &own, report, &member->reader, err);
    member->typed = format && format->typed;
    return rc;
}

void cf_member_close(cf_member *member)
{
    cf_reader_close(member->reader);
    member->reader = NULL;
    if (member->pipe)
        return;
    cf_spool_free(member->input);
    cf_io_close(member->fd);
    member->input = NULL;
    member->fd = -1;
}

void cf_member_free(cf_member *member)
{
    member->pipe = false;
    cf_member_close(member);
}
