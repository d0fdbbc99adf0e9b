#include "src/store/lease.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"

static int folder_of(const cf_store *store)
{
    return cf_store_folder(store, CF_FOLDER_STAGING);
}

int cf_lease_watch(const cf_store *store)
{
    int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    char path[32];

    snprintf(path, sizeof path, "/proc/self/fd/%d", folder_of(store));
    if (fd >= 0 && inotify_add_watch(fd, path, IN_ATTRIB) >= 0)
        return fd;
    cf_io_close(fd);
    return -1;
}

bool cf_lease_take(const cf_store *store)
{
    return fcntl(folder_of(store), F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0;
}

void cf_lease_drop(const cf_store *store)
{
    fcntl(folder_of(store), F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
}

static bool is_held(const cf_store *store)
{
    struct flock other = {.l_type = F_WRLCK};

    return fcntl(folder_of(store), F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK;
}

void cf_lease_recall(const cf_store *store)
{
    for (int waited = 0; waited < CF_LEASE_TERM_MS && is_held(store); waited++) {
        if (waited == 0)
            futimens(folder_of(store), NULL);
        usleep(1000);
    }
}
