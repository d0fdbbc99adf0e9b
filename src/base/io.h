/* Whole reads and writes on descriptors. Each returns 0 or -errno, and retries EINTR. */
#ifndef CF_IO_H
#define CF_IO_H
#include <stddef.h>
#include <stdint.h>

/* *got < len only at the end of the file. */
int cf_io_read_at(int fd, uint64_t offset, void *buf, size_t len, size_t *got);
int cf_io_write_at(int fd, uint64_t offset, const void *buf, size_t len);
int cf_io_write(int fd, const void *buf, size_t len);
int cf_io_sync(int fd);
int cf_io_sync_data(int fd); /* The bytes and the size, but not the times. */
void cf_io_close(int fd);    /* Accepts -1, and keeps errno. */
/* Opens `name` in `folder`, and returns the descriptor. A file that this creates takes the owner of
 * the directory `like`, where that can be given, and its permissions to read and write. */
int cf_io_open_like(int like, int folder, const char *name, int flags);
/* Makes a directory in `like` in the same way, or fails with -EEXIST. */
int cf_io_mkdir_like(int like, const char *name);
/* Nanoseconds since 1970. */
int64_t cf_now(void);
#endif
