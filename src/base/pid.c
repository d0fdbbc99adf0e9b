#include "src/base/pid.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"

#define PID_BITS 22
#define PID_MASK ((UINT64_C(1) << PID_BITS) - 1)
#define NAMESPACES 8191
#define COMMAND_BYTES 120

uint64_t cf_pid_token(void)
{
    static _Atomic uint64_t known;
    uint64_t pid = (uint64_t)getpid(), token = known;
    struct stat space;

    if ((token & PID_MASK) != pid) {
        uint64_t id = stat("/proc/self/ns/pid", &space) == 0 ? space.st_ino : 0;
        known = token = id % NAMESPACES << PID_BITS | pid;
    }
    return token;
}

pid_t cf_pid_of_token(uint64_t token)
{
    return token >> PID_BITS == cf_pid_token() >> PID_BITS ? (pid_t)(token & PID_MASK) : 0;
}

const char *cf_pid_name(pid_t pid, char name[CF_PID_NAME_MAX])
{
    char command[COMMAND_BYTES + 1] = "";
    size_t len = 0;

    if (pid <= 0)
        return "another process";
    snprintf(name, CF_PID_NAME_MAX, "/proc/%d/cmdline", pid);
    int fd = open(name, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        cf_io_read_at(fd, 0, command, COMMAND_BYTES, &len);
    cf_io_close(fd);
    const char *slash = strrchr(command, '/');
    for (size_t i = 0; i + 1 < len; i++)
        if (command[i] < ' ' || command[i] > '~')
            command[i] = command[i] ? '?' : ' ';
    snprintf(name, CF_PID_NAME_MAX, len ? "process %d (%s)" : "process %d", pid,
             slash ? slash + 1 : command);
    return name;
}
