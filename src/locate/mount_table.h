/* The lines of /proc/PID/mountinfo. getmntent reads only the older table, which does not tell a
 * bind mount of one dataset from the whole mount. */
#ifndef CF_LOCATE_MOUNT_TABLE_H
#define CF_LOCATE_MOUNT_TABLE_H
#include <stdbool.h>

typedef struct cf_mount_line {
    const char *device; /* MAJOR:MINOR */
    const char *root;   /* the directory of the filesystem that is seen at `point` */
    const char *point, *type, *source;
    bool read_only;
} cf_mount_line;

/* Decodes the line in place. False if it has too few fields. */
bool cf_mount_line_parse(char *line, cf_mount_line *out);
/* Visits each line in order. Returns 0 or -errno. */
int cf_mount_table_read(const char *path, void (*visit)(void *context, const cf_mount_line *line),
                        void *context);
#endif
