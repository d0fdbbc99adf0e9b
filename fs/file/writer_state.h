/* What the parts of the writer share. A writer belongs to its node's lock. */
#ifndef CF_FS_WRITER_STATE_H
#define CF_FS_WRITER_STATE_H
#include "fs/compat/precheck.h"
#include "fs/file/handle.h"
#include "fs/file/parser.h"

typedef enum writer_mode {
    REPLACES,
    EDITS, /* it began as the old file */
    APPENDS,
    CANNOT_APPEND /* to one column among several */
} writer_mode;

/* The file is the first `kept` bytes of `old`, then what was written. */
typedef struct writer {
    cf_node *node;
    unsigned handles;
    writer_mode mode;
    cf_render *old;
    uint64_t kept;
    cf_spool *written;
    int64_t dataset; /* its id, or 0 for a new table */
    int64_t opened;  /* the version, or 0 if any rows will do */
    pid_t process;
    bool is_new, durable, discarded;
    bool follows_removal; /* it appends to a table file that was removed */
    bool cut; /* it shortened the file, and .errors has yet to say that this changed nothing */
    int refused;

    cf_parser *parser;
    cf_precheck precheck;
} writer;

static inline uint64_t written_size(const writer *file)
{
    return cf_spool_size(file->written);
}

static inline void stop_parser(writer *file)
{
    cf_parser_free(file->parser);
    file->parser = NULL;
}

int cf_writer_begin(cf_request *request, writer *file, cf_handle *handle);
/* Fails if the bytes just written show that the commit would. */
int cf_writer_judge(cf_request *request, writer *file, uint64_t offset, const void *bytes,
                    size_t len);
int cf_writer_store(cf_request *request, writer *file);
/* After a refusal, brings back the column that the writer removed to make way for this one. */
void cf_writer_put_back(cf_fs *fs, const writer *file);
#endif
