/* Starts a mount, serves it, and ends it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs/file/handle.h"
#include "fs/fs.h"
#include "fs/fuse/dropped.h"
#include "fs/fuse/kernel_cache.h"
#include "fs/fuse/mounts.h"
#include "fs/fuse/ops.h"
#include "src/base/io.h"
#include "src/base/pool.h"
#include "src/locate/locate.h"
#include "src/store/refusals.h"
#include "src/table/layout/snapshot.h"

/* Each request that waits for its turn or for a lock holds a thread, and readers need one too. */
#define THREADS 100000
#define IDLE_THREADS 16
#define HIGH_DESCRIPTOR 255

typedef struct server {
    const cf_fs_options *options;
    char mountpoint[PATH_MAX];
    cf_store *store;
    cf_fs *fs;
    struct fuse_session *session;
    bool mounted;
} server;

static int check_device(cf_error *err)
{
    if (access("/dev/fuse", F_OK) < 0)
        return cf_fail(err, -ENODEV,
                       "there is no /dev/fuse: run `sudo modprobe fuse`, or start a container with "
                       "--device /dev/fuse --cap-add SYS_ADMIN");
    if (access("/dev/fuse", R_OK | W_OK) < 0)
        return cf_fail(err, -EACCES,
                       "this user may not open /dev/fuse: run `sudo chmod 666 /dev/fuse`, as most "
                       "systems have it");
    return 0;
}

static int check_empty(const char *path, cf_error *err)
{
    DIR *folder = opendir(path);
    int entries = 0;

    if (!folder)
        return cf_fail_errno(err, "cannot mount on %s", path);
    while (entries <= 2 && readdir(folder))
        entries++;
    closedir(folder);
    if (entries > 2)
        return cf_fail(err, -ENOTEMPTY,
                       "%s is not empty, and a mount would hide its files: name an empty or a new "
                       "directory",
                       path);
    return 0;
}

static int check_mountpoint(const char *path, cf_error *err)
{
    struct statvfs status;
    cf_mount mount;

    int rc = cf_locate_mount(path, &mount, err);
    if (rc > 0 && statvfs(path, &status) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
        rc = cf_fs_clear_dead(path, err);
    if (rc > 0)
        return cf_fail(err, -EBUSY, "%s is busy: %s is mounted there; run `colfs unmount %s` first",
                       path, mount.store, path);
    if (rc < 0 || (access(path, F_OK) < 0 && errno == ENOENT))
        return rc;
    return check_empty(path, err);
}

static int make_mountpoint(server *s, cf_error *err)
{
    const char *path = s->options->mountpoint, *store = cf_store_path(s->store);
    bool made = mkdir(path, 0755) == 0;
    size_t len = strlen(store);

    if ((!made && errno != EEXIST) || !realpath(path, s->mountpoint))
        return cf_fail_errno(err, "cannot make the mount point %s", path);
    if (strncmp(s->mountpoint, store, len) != 0 ||
        (s->mountpoint[len] && s->mountpoint[len] != '/'))
        return 0;
    if (made)
        rmdir(path);
    return cf_fail(err, -EINVAL, "%s is inside the store: mount it somewhere else", path);
}

static bool has_fusermount(void)
{
    const char *path = getenv("PATH");
    char program[PATH_MAX];

    for (const char *at = path ? path : ""; *at; at += *at == ':') {
        int len = (int)strcspn(at, ":");
        snprintf(program, sizeof program, "%.*s/fusermount3", len, at);
        if (access(program, X_OK) == 0)
            return true;
        at += len;
    }
    return access("/usr/bin/fusermount3", X_OK) == 0 || access("/bin/fusermount3", X_OK) == 0;
}

static int build_options(const server *s, char **out)
{
    const char *given = s->options->options;
    char source[PATH_MAX + sizeof "fsname="];

    snprintf(source, sizeof source, "fsname=%s", cf_store_path(s->store));
    bool shared = given && (strstr(given, "allow_other") || strstr(given, "allow_root"));
    /* Commands find the store by the type and the source, so those come last and win. */
    bool failed =
        fuse_opt_add_opt(out, "noatime") < 0 || (given && fuse_opt_add_opt(out, given) < 0) ||
        fuse_opt_add_opt(out, "subtype=colfs") < 0 || fuse_opt_add_opt_escaped(out, source) < 0 ||
        (has_fusermount() && fuse_opt_add_opt(out, "auto_unmount") < 0) ||
        (shared && fuse_opt_add_opt(out, "default_permissions") < 0) ||
        (s->options->read_only && fuse_opt_add_opt(out, "ro") < 0);
    return failed ? -ENOMEM : 0;
}

/* libfuse and fusermount3 tell why they failed only on standard error. */
static int start_session(server *s, char *options, cf_error *err)
{
    char *words[] = {"colfs", "-o", options}, said[512] = "";
    struct fuse_args arguments = FUSE_ARGS_INIT(CF_COUNT(words), words);
    struct fuse_lowlevel_ops ops = cf_fs_ops();
    int capture = memfd_create("messages", MFD_CLOEXEC);
    int saved = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    size_t len = 0;

    if (capture >= 0 && saved >= 0)
        dup2(capture, STDERR_FILENO);
    s->session = fuse_session_new(&arguments, &ops, sizeof ops, s->fs);
    s->mounted = s->session && fuse_set_signal_handlers(s->session) == 0 &&
                 fuse_session_mount(s->session, s->mountpoint) == 0;
    fuse_opt_free_args(&arguments);
    if (saved >= 0)
        dup2(saved, STDERR_FILENO);
    cf_io_read_at(capture, 0, said, sizeof said - 1, &len);
    cf_io_close(saved);
    cf_io_close(capture);
    if (s->mounted)
        return 0;
    said[strcspn(said, "\n")] = '\0';
    return cf_fail(err, -EIO, "cannot mount on %s: %s%s", s->options->mountpoint, said,
                   has_fusermount() ? "" : " (install the fuse3 package, for fusermount3)");
}

static int start(server *s, cf_error *err)
{
    const cf_fs_options *options = s->options;
    char *fuse_options = NULL;
    struct statx root;

    int rc =
        cf_store_open(options->store, options->read_only ? CF_STORE_READ_ONLY : CF_STORE_CREATE,
                      options->cache_bytes ? options->cache_bytes : CF_STORE_CACHE, &s->store, err);
    if (rc < 0 || (rc = make_mountpoint(s, err)) < 0 || (rc = cf_fs_new(s->store, &s->fs, err)) < 0)
        return rc;
    /* A store on a full disk must still mount, for its owner to make room. */
    if (!options->read_only)
        cf_refusals_reserve(s->store, NULL);
    if ((rc = cf_check(err, build_options(s, &fuse_options))) == 0)
        rc = start_session(s, fuse_options, err);
    free(fuse_options);
    if (rc < 0)
        return rc;
    /* Nothing serves yet, so the kernel must answer from what it knows. */
    if (statx(AT_FDCWD, s->mountpoint, AT_STATX_DONT_SYNC, 0, &root) < 0)
        return cf_fail_errno(err, "cannot examine %s", s->mountpoint);
    s->fs->nested = options->nested;
    s->fs->session = s->session;
    s->fs->device = makedev(root.stx_dev_major, root.stx_dev_minor);
    /* libfuse's fork closed the manifest. Opening it takes room, which may be gone later. */
    cf_snapshot_head(s->store, "", true, &(cf_version){0}, NULL);
    return 0;
}

/* Every open file takes a descriptor or two of the daemon's. */
static void raise_limits(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGXFSZ, SIG_IGN);
}

/* When the daemon is killed, fusermount3 learns it from a socket, and unmounts only if the device
 * has been released by then. A dying process releases its highest descriptors first. */
static int hold_device_high(const server *s)
{
    return fcntl(fuse_session_fd(s->session), F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
}

/* By default glibc makes eight heaps for each processor. Threads come and go among them, and each
 * keeps the most that it ever held, so the daemon would swell for as long as it is busy. */
static void limit_heaps(void)
{
#ifdef M_ARENA_MAX
    mallopt(M_ARENA_MAX, (int)cf_pool_threads());
#endif
}

static int serve(server *s, cf_error *err)
{
    struct fuse_loop_config *config = fuse_loop_cfg_create();

    if (!config)
        return cf_check(err, -ENOMEM);
    raise_limits();
    limit_heaps();
    cf_dropped_watch();
    cf_kernel_cache_start(s->fs);
    int device = hold_device_high(s);
    fuse_loop_cfg_set_max_threads(config, THREADS);
    fuse_loop_cfg_set_idle_threads(config, IDLE_THREADS);
    /* 0 after an unmount, forced or not; else a signal or -errno. */
    int ended = fuse_session_loop_mt(s->session, config);
    if (ended == -ECONNABORTED)
        ended = 0; /* The unmount came while a request was being read. */
    fuse_loop_cfg_destroy(config);
    cf_io_close(device);
    cf_kernel_cache_end(s->fs);
    cf_handles_end(s->fs, ended == 0);
    int rc = s->options->read_only ? 0 : cf_store_sync(s->store, err);
    return ended < 0 ? cf_fail(err, ended, "the mount failed: %s", strerror(-ended)) : rc;
}

static void stop(server *s)
{
    if (s->mounted)
        fuse_session_unmount(s->session);
    cf_fs_free(s->fs);
    cf_store_close(s->store);
    if (s->session) {
        fuse_remove_signal_handlers(s->session);
        fuse_session_destroy(s->session);
    }
}

/* Lets go of the terminal and of whatever the caller had open, but for the pipe, which it returns.
 */
static int leave_caller(int report)
{
    const int kept = STDERR_FILENO + 1;

    setsid();
    if (report != kept)
        dup3(report, kept, O_CLOEXEC);
    closefrom(kept + 1);
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < kept; fd++)
        dup2(null, fd);
    if (null > kept)
        close(null);
    return kept;
}

static int run_daemon(server *s, int report)
{
    cf_error err = {0};

    report = leave_caller(report);
    int rc = start(s, &err);
    if (rc == 0 && chdir("/") < 0)
        rc = cf_fail_errno(&err, "cannot leave the working directory");
    err.code = rc;
    cf_io_write(report, &err, sizeof err);
    close(report);
    if (rc == 0)
        rc = serve(s, &err);
    stop(s);
    return rc < 0;
}

static int await_daemon(const server *s, pid_t child, int report, cf_error *err)
{
    cf_error told;
    struct stat root;
    ssize_t len;

    while ((len = read(report, &told, sizeof told)) < 0 && errno == EINTR)
        ;
    if (len == sizeof told && told.code == 0)
        return stat(s->options->mountpoint, &root) == 0
                   ? 0
                   : cf_fail_errno(err, "%s does not answer", s->options->mountpoint);
    waitpid(child, NULL, 0);
    if (len != sizeof told)
        return cf_fail(err, -EIO, "the daemon died as it started; -f shows why");
    return cf_fail(err, told.code, "%s", told.message);
}

int cf_fs_mount(const cf_fs_options *options, cf_error *err)
{
    server s = {.options = options};
    int report[2];

    int rc = check_device(err);
    if (rc < 0 || (rc = check_mountpoint(options->mountpoint, err)) < 0)
        return rc;
    if (options->foreground) {
        if ((rc = start(&s, err)) == 0)
            rc = serve(&s, err);
        stop(&s);
        return rc;
    }
    if (pipe2(report, O_CLOEXEC) < 0)
        return cf_fail_errno(err, "cannot start the daemon");
    pid_t child = fork();
    if (child == 0)
        exit(run_daemon(&s, report[1]));
    cf_io_close(report[1]);
    rc = child < 0 ? cf_fail_errno(err, "cannot start the daemon")
                   : await_daemon(&s, child, report[0], err);
    cf_io_close(report[0]);
    return rc;
}
