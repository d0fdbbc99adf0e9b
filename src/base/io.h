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
void cf_io_close(int fd); /* Accepts -1, and keeps errno. */
/* Nanoseconds since 1970. */
int64_t cf_now(void);
#endif
