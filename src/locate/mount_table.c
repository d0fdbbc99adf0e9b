#include "src/locate/mount_table.h"

#include <string.h>

/* An escape is a backslash and three octal digits. */
static const char *take_field(char **rest)
{
    char *field = strsep(rest, " \n"), *to = field;

    if (!field)
        return NULL;
    for (const char *at = field; *at; to++) {
        bool escape = at[0] == '\\' && strspn(at + 1, "01234567") >= 3;
        *to = (char)(escape ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') : at[0]);
        at += escape ? 4 : 1;
    }
    *to = '\0';
    return field;
}

bool cf_mount_line_parse(char *line, cf_mount_line *out)
{
    out->source = take_field(&line);
    out->point = take_field(&line);
    out->type = take_field(&line);
    const char *options = take_field(&line);
    out->read_only = options && strcspn(options, ",") == 2 && strncmp(options, "ro", 2) == 0;
    return options != NULL;
}
