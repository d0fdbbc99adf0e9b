/* `tail -f` and `tail -F` wait for an open file to grow, which a column or table never does. So
 * they get a private node that moves on to the newest version whenever they examine it. */
#ifndef CF_FS_FOLLOW_H
#define CF_FS_FOLLOW_H
#include "fs/file/handle.h"

bool cf_follows(pid_t process);
/* Brings a node that has a follower up to date. */
void cf_follow(cf_request *request, cf_node *node);
#endif
