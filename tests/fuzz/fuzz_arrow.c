/* Any bytes are refused with a message, or give batches that keep a vector's invariants. */
#include <errno.h>

#include "src/format/arrow/ipc_read.h"
#include "tests/fuzz/typed_file.h"

/* A few bytes can describe any number of nulls. */
#define BATCHES_MAX 8

static int check_batches(cf_reader *reader, cf_error *err)
{
    cf_batch batch = {0};
    int rc = 0;

    for (int n = 0; n < BATCHES_MAX && (rc = reader->next(reader, &batch, err)) > 0; n++) {
        require(rc == CF_READ_BATCH);
        check_batch(&batch, reader->schema);
    }
    cf_batch_free(&batch);
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_reader *reader;
    cf_spool *input = spool_of(data, size);
    cf_buf report = {0};
    cf_error err = {0};

    int rc = cf_arrow_open(input, temporary_directory(), &report, &reader, &err);
    if (rc == 0)
        rc = check_batches(reader, &err);
    require(rc >= 0 || (rc == -EINVAL && err.message[0]));
    cf_reader_close(reader);
    cf_spool_free(input);
    cf_buf_free(&report);
    return 0;
}
