/* Starts a mount, serves it, and ends it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stddef.h>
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
#include "src/blob/content.h"
#include "src/locate/locate.h"
#include "src/locate/open.h"
#include "src/store/refusals.h"
#include "src/table/layout/snapshot.h"

/* Each request that waits for its turn or for a lock holds a thread, and readers need one too. */
#define THREADS 100000
#define IDLE_THREADS 16
#define HIGH_DESCRIPTOR 255
#define HANDED_OVER "/dev/fd/"

typedef struct server {
    const cf_fs_options *options;
    int device; /* that mount.fuse3 has opened and mounted, or -1 */
    int read_only, nested, shared;
    unsigned max_read;
    struct fuse_args arguments; /* the options that are left for libfuse */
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
    size_t len = strlen(store);

    if (s->device >= 0) {
        snprintf(s->mountpoint, sizeof s->mountpoint, HANDED_OVER "%d", s->device);
        return 0;
    }
    bool made = mkdir(path, 0755) == 0;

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

/* clang-format off */
#define READ_AND_KEEP(template, member) {template, offsetof(server, member), 1}, FUSE_OPT_KEY(template, FUSE_OPT_KEY_KEEP)
/* clang-format on */

static int read_options(server *s, cf_error *err)
{
    static const struct fuse_opt known[] = {
        {"ro", offsetof(server, read_only), 1},
        {"nested", offsetof(server, nested), 1},
        READ_AND_KEEP("allow_other", shared),
        READ_AND_KEEP("allow_root", shared),
        {"max_read=%u", offsetof(server, max_read), 0},
        FUSE_OPT_KEY("max_read=", FUSE_OPT_KEY_KEEP),
        FUSE_OPT_END,
    };
    const char *given = s->options->options;

    if (fuse_opt_add_arg(&s->arguments, "colfs") < 0 ||
        fuse_opt_add_arg(&s->arguments, "-onoatime") < 0 ||
        (given &&
         (fuse_opt_add_arg(&s->arguments, "-o") < 0 || fuse_opt_add_arg(&s->arguments, given) < 0)))
        return cf_check(err, -ENOMEM);
    if (fuse_opt_parse(&s->arguments, s, known, NULL) < 0)
        return cf_fail(err, -EINVAL, "cannot read the options %s", given ? given : "");
    s->read_only |= s->options->read_only || cf_is_address(s->options->store);
    s->nested |= s->options->nested;
    return 0;
}

/* Commands find the store by the type and the source, so those come last and win. */
static int add_own_options(server *s)
{
    char source[PATH_MAX + sizeof "fsname="], *list = NULL;

    snprintf(source, sizeof source, "fsname=%s", cf_remote_name(s->store));
    bool failed =
        fuse_opt_add_opt(&list, "subtype=colfs") < 0 ||
        fuse_opt_add_opt_escaped(&list, source) < 0 ||
        (s->device < 0 && has_fusermount() && fuse_opt_add_opt(&list, "auto_unmount") < 0) ||
        (s->shared && fuse_opt_add_opt(&list, "default_permissions") < 0) ||
        (s->read_only && fuse_opt_add_opt(&list, "ro") < 0) ||
        fuse_opt_add_arg(&s->arguments, "-o") < 0 || fuse_opt_add_arg(&s->arguments, list) < 0;
    free(list);
    return failed ? -ENOMEM : 0;
}

/* libfuse and fusermount3 tell why they failed only on standard error. */
static int start_session(server *s, cf_error *err)
{
    char said[512] = "";
    struct fuse_lowlevel_ops ops = cf_fs_ops();
    int capture = memfd_create("messages", MFD_CLOEXEC);
    int saved = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    size_t len = 0;

    if (capture >= 0 && saved >= 0)
        dup2(capture, STDERR_FILENO);
    s->session = fuse_session_new(&s->arguments, &ops, sizeof ops, s->fs);
    s->mounted = s->session && fuse_set_signal_handlers(s->session) == 0 &&
                 fuse_session_mount(s->session, s->mountpoint) == 0;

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

static int open_store(server *s, cf_error *err)
{
    const cf_fs_options *options = s->options;
    cf_location location;

    int rc = cf_location_open(
        options->store, cf_locate_store, s->read_only ? CF_STORE_READ_ONLY : CF_STORE_CREATE,
        options->cache_bytes ? options->cache_bytes : CF_STORE_CACHE, &location, &s->store, err);
    if (rc < 0)
        return rc;
    s->read_only |= cf_store_is_read_only(s->store);
    /* A store on a full disk must still mount, for its owner to make room. */
    if (!s->read_only)
        cf_refusals_reserve(s->store, NULL);
    return 0;
}

static int start(server *s, cf_error *err)
{
    struct statx root = {0};

    int rc = read_options(s, err);
    if (rc < 0 || (rc = open_store(s, err)) < 0 || (rc = make_mountpoint(s, err)) < 0 ||
        (rc = cf_fs_new(s->store, &s->fs, err)) < 0 ||
        (rc = cf_check(err, add_own_options(s))) < 0 || (rc = start_session(s, err)) < 0)
        return rc;
    /* Nothing serves yet, so the kernel must answer from what it knows. */
    if (s->device < 0 && statx(AT_FDCWD, s->mountpoint, AT_STATX_DONT_SYNC, 0, &root) < 0)
        return cf_fail_errno(err, "cannot examine %s", s->mountpoint);
    s->fs->nested = s->nested;
    s->fs->max_read = s->max_read;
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
    cf_remote_follow(s->store);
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
    if (!s->read_only)
        cf_content_settle(s->store, NULL);
    int rc = s->read_only ? 0 : cf_store_sync(s->store, err);
    return ended < 0 ? cf_fail(err, ended, "the mount failed: %s", strerror(-ended)) : rc;
}

static void stop(server *s)
{
    if (s->mounted)
        fuse_session_unmount(s->session);
    fuse_opt_free_args(&s->arguments);
    cf_fs_free(s->fs);
    cf_store_close(s->store);
    if (s->session) {
        fuse_remove_signal_handlers(s->session);
        fuse_session_destroy(s->session);
    }
}

/* Lets go of the terminal and of whatever the caller had open, but for the device and for the pipe,
 * which it returns. */
static int leave_caller(server *s, int report)
{
    const int kept = STDERR_FILENO + 1;

    setsid();
    int device = s->device < 0 ? -1 : fcntl(s->device, F_DUPFD, kept + 2);
    if (report != kept)
        dup3(report, kept, O_CLOEXEC);
    if (device >= 0)
        s->device = dup3(device, kept + 1, O_CLOEXEC);
    closefrom(kept + 1 + (device >= 0));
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

    report = leave_caller(s, report);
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
        return s->device >= 0 || stat(s->options->mountpoint, &root) == 0
                   ? 0
                   : cf_fail_errno(err, "%s does not answer", s->options->mountpoint);
    waitpid(child, NULL, 0);
    if (len != sizeof told)
        return cf_fail(err, -EIO, "the daemon died as it started; -f shows why");
    return cf_fail(err, told.code, "%s", told.message);
}

int cf_fs_mount(const cf_fs_options *options, cf_error *err)
{
    server s = {.options = options, .device = -1};
    int report[2], rc;

    if (strncmp(options->mountpoint, HANDED_OVER, strlen(HANDED_OVER)) == 0)
        s.device = (int)strtol(options->mountpoint + strlen(HANDED_OVER), NULL, 10);
    else if ((rc = check_device(err)) < 0 || (rc = check_mountpoint(options->mountpoint, err)) < 0)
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
