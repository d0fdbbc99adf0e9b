/* The input is a split less its checksum, read against a store that has no data files. */
#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>

#include "src/query/split.h"
#include "tests/support/table.h"

#define BATCHES_MAX 50

static void *store;

static void remove_store(void)
{
    test_store_teardown(&store);
}

static void drain(cf_reader *reader)
{
    cf_batch batch = {0};
    cf_error err = {0};

    for (int i = 0; i < BATCHES_MAX && reader->next(reader, &batch, &err) == CF_READ_BATCH; i++)
        for (size_t column = 0; column < batch.count; column++)
            if (batch.columns[column].count != batch.rows)
                abort();
    cf_batch_free(&batch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t checksum = XXH3_64bits(data, size);
    cf_buf split = {0};
    cf_reader *reader;
    cf_error err = {0};

    if (!store && (test_store_setup(&store) != 0 || atexit(remove_store) != 0))
        abort();
    cf_buf_add(&split, data, size);
    cf_buf_add(&split, &checksum, sizeof checksum);
    int rc =
        cf_split_open(store, cf_bytes_of(split.data, split.len), size % 2 * 100, &reader, &err);
    cf_buf_free(&split);
    if (rc == 0)
        drain(reader);
    else if (rc != -EBADMSG)
        abort();
    cf_reader_close(reader);
    return 0;
}
