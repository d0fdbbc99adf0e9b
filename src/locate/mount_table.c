#include "src/locate/mount_table.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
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

static bool says_read_only(const char *options)
{
    return options && strcspn(options, ",") == 2 && strncmp(options, "ro", 2) == 0;
}

bool cf_mount_line_parse(char *line, cf_mount_line *out)
{
    /* The mount's id, and its parent's. */
    take_field(&line);
    take_field(&line);
    out->device = take_field(&line);
    out->root = take_field(&line);
    out->point = take_field(&line);
    out->read_only = says_read_only(take_field(&line));
    for (const char *tag; (tag = take_field(&line)) && strcmp(tag, "-") != 0;)
        ;
    out->type = take_field(&line);
    out->source = take_field(&line);
    out->read_only |= says_read_only(take_field(&line));
    return out->source != NULL;
}

int cf_mount_table_read(const char *path, void (*visit)(void *context, const cf_mount_line *line),
                        void *context)
{
    FILE *table = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;

    if (!table)
        return -errno;
    for (cf_mount_line entry; getline(&line, &room, table) > 0;)
        if (cf_mount_line_parse(line, &entry))
            visit(context, &entry);
    int rc = feof(table) ? 0 : -errno;
    fclose(table);
    free(line);
    return rc;
}
