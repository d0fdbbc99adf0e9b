/* Which changes are one action, which `colfs restore` undoes together.
 *
 * A run of a tool such as rsync, tar or sed is one action (programs.h). Any other change is an
 * action of its own, unless it completes the dataset's last one in a way that files are saved:
 *
 *     write a new file, perhaps set its mode, and move it over another   `> new; mv new old`
 *     remove a file or move it aside, make it again, remove the backup   Vim, Emacs
 *     remove what is in a directory while holding it open                shutil.rmtree */
#ifndef CF_FS_ACTION_H
#define CF_FS_ACTION_H
#include "fs/tree/state.h"

/* Says what the request is about to do, and learns who is doing it. */
void cf_action_prepare(cf_request *request, cf_step step);
/* The action of the request's changes to a dataset. It is never 0. */
int64_t cf_action_of(cf_request *request, const char *dataset);
void cf_actions_end(cf_fs *fs);
#endif
