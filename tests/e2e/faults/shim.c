/* Preloaded into colfs, this makes one call go wrong. $FAULT_KIND says which and how:
 *
 *     write   the call numbered $FAULT_AT that changes a file fails with EIO, half done
 *     full    that call and all later ones fail with ENOSPC
 *     kill    the process is killed in the middle of that call
 *     sync    that sync fails with EIO
 *     alloc   that allocation fails, of those not made by SQLite or libfuse
 *     sqlite  that allocation fails, of those made by SQLite, which are far more
 *     fuse    that allocation fails, of those made by libfuse
 *     power   the process stops itself before each sync, for the test to look at its files
 *
 * $FAULT_REPORT names a file of three 64-bit numbers: how many calls of the kind were made, how
 * many failed, and the inode that is being synced. Syncs are never passed on. */
#undef _FILE_OFFSET_BITS
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
/* The function that this file's own hides. */
#define REAL(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic found;                                                                \
        if (!found)                                                                                \
            found = dlsym(RTLD_NEXT, #name);                                                       \
        (__typeof__(&(name)))atomic_load(&found);                                                  \
    })

typedef enum fault { NONE, WRITE, FULL, KILL, SYNC, ALLOC, SQLITE, FUSE, POWER, FAULTS } fault;

typedef struct code {
    const char *name;
    uintptr_t start, size;
} code;

static struct {
    _Atomic uint64_t calls, failed, inode;
} * report;
static fault kind;
static uint64_t at;
static code sqlite = {.name = "/libsqlite3"}, fuse = {.name = "/libfuse3"};
/* glibc aborts if the loader cannot allocate for pthread_cancel, which no program can help. */
static code loader = {.name = "/ld-"};

static int find_code(struct dl_phdr_info *library, size_t size, void *context)
{
    code *wanted = context;

    (void)size;
    for (int i = 0; strstr(library->dlpi_name, wanted->name) && i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_flags & PF_X) {
            wanted->start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
            wanted->size = library->dlpi_phdr[i].p_memsz;
        }
    return 0;
}

static bool holds(const code *library, const void *address)
{
    return (uintptr_t)address - library->start < library->size;
}

__attribute__((constructor)) static void arm(void)
{
    static const char *const names[FAULTS] = {"",      "write",  "full", "kill", "sync",
                                              "alloc", "sqlite", "fuse", "power"};
    const char *name = getenv("FAULT_KIND"), *number = getenv("FAULT_AT");
    const char *path = getenv("FAULT_REPORT");
    int fd = name && number && path ? open(path, O_RDWR) : -1;

    if (fd < 0)
        abort();
    report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    at = strtoull(number, NULL, 10);
    dl_iterate_phdr(find_code, &sqlite);
    dl_iterate_phdr(find_code, &fuse);
    dl_iterate_phdr(find_code, &loader);
    unsetenv("LD_PRELOAD"); /* fusermount3 is not under test. */
    for (fault each = WRITE; each < FAULTS; each++)
        if (strcmp(name, names[each]) == 0)
            kind = each;
}

/* Counts a call, and sets errno if it must fail. */
static bool is_due(int error)
{
    uint64_t number = ++report->calls;

    if (at == 0 || number < at || (number > at && kind != FULL))
        return false;
    report->failed++;
    errno = error;
    return true;
}

static bool change_is_due(void)
{
    return (kind == WRITE || kind == FULL || kind == KILL) && is_due(kind == FULL ? ENOSPC : EIO);
}

static bool is_file(int fd)
{
    struct stat status;

    return fd > STDERR_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

static int fail(void)
{
    if (kind == KILL)
        raise(SIGKILL);
    return -1;
}

EXPORTED ssize_t pwrite64(int fd, const void *buf, size_t len, off64_t offset)
{
    if (!is_file(fd) || !change_is_due())
        return REAL(pwrite64)(fd, buf, len, offset);
    /* A full disk stays as it is; other failures tear the write, between sectors. */
    off64_t middle = (offset + (off64_t)len / 2) / 512 * 512;
    if (kind != FULL && middle > offset)
        REAL(pwrite64)(fd, buf, (size_t)(middle - offset), offset);
    return fail();
}

EXPORTED ssize_t write(int fd, const void *buf, size_t len)
{
    return is_file(fd) && change_is_due() ? fail() : REAL(write)(fd, buf, len);
}

EXPORTED int ftruncate64(int fd, off64_t size)
{
    return change_is_due() ? fail() : REAL(ftruncate64)(fd, size);
}

EXPORTED int posix_fallocate64(int fd, off64_t offset, off64_t len)
{
    return change_is_due() && fail() ? errno : REAL(posix_fallocate64)(fd, offset, len);
}

EXPORTED int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    return change_is_due() ? fail() : REAL(renameat)(from_folder, from, to_folder, to);
}

EXPORTED int unlinkat(int folder, const char *name, int flags)
{
    return kind != FULL && change_is_due() ? fail() : REAL(unlinkat)(folder, name, flags);
}

EXPORTED int fsync(int fd)
{
    struct stat status;

    if (kind == POWER && fstat(fd, &status) == 0) {
        report->inode = status.st_ino;
        raise(SIGSTOP);
    }
    return kind == SYNC && is_due(EIO) ? -1 : 0;
}

EXPORTED int fdatasync(int fd)
{
    return fsync(fd);
}

static bool allocation_is_due(const void *caller)
{
    fault own = holds(&sqlite, caller) ? SQLITE : holds(&fuse, caller) ? FUSE : ALLOC;

    return kind == own && !holds(&loader, caller) && is_due(ENOMEM);
}

EXPORTED void *malloc(size_t size)
{
    return allocation_is_due(__builtin_return_address(0)) ? NULL : REAL(malloc)(size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    return allocation_is_due(__builtin_return_address(0)) ? NULL : REAL(calloc)(count, size);
}

EXPORTED void *realloc(void *old, size_t size)
{
    return size > 0 && allocation_is_due(__builtin_return_address(0)) ? NULL
                                                                      : REAL(realloc)(old, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return allocation_is_due(__builtin_return_address(0)) ? NULL
                                                          : REAL(aligned_alloc)(alignment, size);
}

EXPORTED int posix_memalign(void **out, size_t alignment, size_t size)
{
    return allocation_is_due(__builtin_return_address(0))
               ? ENOMEM
               : REAL(posix_memalign)(out, alignment, size);
}
