/* Messages that end in 8 bytes of XXH3 over the rest, for what passes between processes. */
#ifndef CF_CHECKSUM_H
#define CF_CHECKSUM_H
#include "codec/core/buf.h"

/* Ends the message that began at `start`. Returns 0 or -ENOMEM, also for an earlier failure. */
int cf_checksum_add(cf_buf *out, size_t start);
/* Takes the checksum off a message, and returns whether it was right. */
bool cf_checksum_take(cf_bytes *message);
#endif
