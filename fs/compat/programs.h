/* What the mount knows about programs by name, and about the names that programs use. */
#ifndef CF_FS_PROGRAMS_H
#define CF_FS_PROGRAMS_H
#include <stdbool.h>
#include <stddef.h>

/* Whether one run of the program is one thing that its user did, however many files it changes.
 * That is not so for a shell, an interpreter, an editor or a server, nor taken to be for a program
 * that is not known. */
bool cf_program_is_tool(const char *name);
/* Whether it writes each file through one descriptor, which it neither copies nor hands on. */
bool cf_program_copies(const char *name);
/* Whether it takes a directory that it made for empty, and fails if O_EXCL finds a name there. */
bool cf_program_trusts_new_directory(const char *name);

/* Whether a tool's arguments make a server of it, as in `rsync --daemon`. */
bool cf_arguments_serve(const char *arguments, size_t len);
bool cf_program_is_tail(const char *name);
/* Whether tail's arguments, each of which ends in a NUL, ask it to follow. */
bool cf_arguments_follow(const char *arguments, size_t len);

/* Whether a name is one that git, shells and file managers look for wherever they go. */
bool cf_is_probe(const char *name);
/* Whether this is the file that Vim makes to learn if it may replace a file by renaming. */
bool cf_is_vim_probe(const char *name, int flags);
#endif
