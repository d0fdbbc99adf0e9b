#include "fs/compat/programs.h"

#include <fcntl.h>
#include <string.h>

/* Each list has a space on either side of every name. */
#define COPIERS " cp mv install tar gtar bsdtar cpio pax unzip rsync "
#define OTHER_TOOLS                                                                                \
    " rm rmdir mkdir ln touch chmod chown chgrp truncate rename mmv find xargs fd fdfind sed "     \
    "gsed perl patch dos2unix unix2dos tee split csplit git scp wget curl ditto unrar "            \
    "7z 7za 7zr 7zz unar dpkg-deb gzip gunzip pigz bzip2 bunzip2 xz unxz zstd unzstd mogrify "

static bool is_listed(const char *list, const char *name)
{
    size_t len = strlen(name);

    for (const char *at = list; len && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[len] == ' ')
            return true;
    return false;
}

bool cf_program_is_tool(const char *name)
{
    return is_listed(COPIERS OTHER_TOOLS, name);
}

bool cf_program_copies(const char *name)
{
    return is_listed(COPIERS, name);
}

bool cf_program_trusts_new_directory(const char *name)
{
    return is_listed(" cp mv ", name);
}

bool cf_arguments_serve(const char *arguments, size_t len)
{
    return memmem(arguments, len, "--daemon", sizeof "--daemon") != NULL;
}

bool cf_program_is_tail(const char *name)
{
    return is_listed(" tail gtail ", name);
}

bool cf_arguments_follow(const char *arguments, size_t len)
{
    for (const char *at = arguments; at < arguments + len; at += strlen(at) + 1)
        if (at[0] == '-' && (at[1] == '-' ? at[2] == 'f' : strpbrk(at, "fF") != NULL))
            return true;
    return false;
}

bool cf_is_probe(const char *name)
{
    return name[0] == '.' ||
           is_listed(" HEAD objects refs commondir desktop.ini Desktop.ini autorun.inf Thumbs.db "
                     "package.json pyproject.toml Cargo.toml go.mod Makefile makefile "
                     "GNUmakefile __init__.py ",
                     name);
}

bool cf_is_vim_probe(const char *name, int flags)
{
    return strcmp(name, "4913") == 0 && (flags & O_EXCL) && (flags & O_NOFOLLOW);
}
