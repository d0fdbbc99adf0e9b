/* The text of .help. */
#ifndef CF_FS_HELP_H
#define CF_FS_HELP_H

extern const char cf_fs_help[];
#endif
