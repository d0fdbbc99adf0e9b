/* The lines of /proc/self/mounts. getmntent undoes only some of the kernel's escapes, which would
 * turn a store called a#b into another. */
#ifndef CF_LOCATE_MOUNT_TABLE_H
#define CF_LOCATE_MOUNT_TABLE_H
#include <stdbool.h>

typedef struct cf_mount_line {
    const char *source, *point, *type;
    bool read_only;
} cf_mount_line;

/* Decodes the line in place. False if it has too few fields. */
bool cf_mount_line_parse(char *line, cf_mount_line *out);
#endif
