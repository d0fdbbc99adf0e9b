/* Stands in for libFuzzer: gives a target each file of a directory, and fails if there is none. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/base/io.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int replay(int directory, const char *name)
{
    int fd = openat(directory, name, O_RDONLY | O_CLOEXEC), rc = -1;
    uint8_t *data = NULL;
    struct stat status;
    size_t got = 0;

    if (fd < 0 || fstat(fd, &status) != 0)
        goto out;
    /* An exact size lets AddressSanitizer catch overreads. */
    data = malloc(status.st_size ? (size_t)status.st_size : 1);
    if (!data || cf_io_read_at(fd, 0, data, (size_t)status.st_size, &got) < 0)
        goto out;
    LLVMFuzzerTestOneInput(data, got);
    rc = 0;
out:
    free(data);
    cf_io_close(fd);
    return rc;
}

int main(int argc, char **argv)
{
    DIR *seeds = argc == 2 ? opendir(argv[1]) : NULL;
    unsigned replayed = 0, unreadable = 0;

    if (!seeds) {
        fprintf(stderr, "usage: %s DIRECTORY_OF_SEEDS\n", argv[0]);
        return 2;
    }
    for (const struct dirent *entry; (entry = readdir(seeds));) {
        if (entry->d_name[0] == '.')
            continue;
        fprintf(stderr, "%s\n", entry->d_name);
        if (replay(dirfd(seeds), entry->d_name) == 0)
            replayed++;
        else
            unreadable++;
    }
    closedir(seeds);
    printf("%u seeds replayed, %u unreadable\n", replayed, unreadable);
    return replayed == 0 || unreadable > 0;
}
