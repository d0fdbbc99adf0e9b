/* The messages of an IPC stream or file, in the order in which they apply: the schema, then a
 * stream's messages as they come, or a file's dictionaries and then its record batches. */
#ifndef CF_ARROW_IPC_MESSAGE_H
#define CF_ARROW_IPC_MESSAGE_H
#include "src/format/arrow/buffer.h"
#include "src/format/arrow/flatbuf.h"

/* Valid until the next one is read. */
typedef struct cf_arrow_message {
    int kind; /* CF_IPC_SCHEMA, CF_IPC_DICTIONARY or CF_IPC_BATCH; 0 at the end */
    cf_flat flat;
    size_t header; /* the table of that kind */
    cf_arrow_buffer body;
} cf_arrow_message;

/* Zero it and set `input`. */
typedef struct cf_arrow_messages {
    cf_spool *input;
    bool is_file;
    bool unmarked; /* a stream ended without its end marker, as the format allows */

    uint64_t at; /* a stream's next offset, or the index of a file's next block */
    cf_flat_vector dictionaries, batches;
    cf_buf footer, metadata;
} cf_arrow_messages;

int cf_arrow_messages_begin(cf_arrow_messages *messages, cf_arrow_message *schema, cf_error *err);
int cf_arrow_messages_next(cf_arrow_messages *messages, cf_arrow_message *out, cf_error *err);
void cf_arrow_messages_free(cf_arrow_messages *messages);
#endif
