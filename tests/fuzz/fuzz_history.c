/* Histories that the input damages: a byte of choices, then pairs of a varint position and a byte
 * to XOR there. A store takes one or refuses it, and can then be listed and read without a crash.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/dataset/copy/history.h"
#include "src/dataset/list.h"
#include "tests/support/blob_store.h"

/* Datasets pile up, so the receiver is made anew now and then. */
#define RUNS_PER_STORE 200

enum { INCREMENT = 1, FORCED = 2, REPLICA = 4 };

static void *source, *target;
static cf_history early, whole, increment;

static void clean_up(void)
{
    blobs_remove(&source);
    blobs_remove(&target);
}

static void export(int64_t since, cf_history *out)
{
    cf_store *store = ((blob_store *)source)->store;
    cf_version head;

    assert_ok(cf_snapshot_head(store, BLOBS_DATASET, false, &head, &err));
    assert_ok(cf_history_export(
        store, (cf_history_span){head.dataset, since, since + 1, head.number}, out, &err));
}

static void set_up(void)
{
    cf_buf text = sample_prose(1, 200), edited = sample_edit(&text, 2, 3);
    cf_version head;

    blobs_make(&source);
    blobs_make(&target);
    atexit(clean_up);
    blobs_put(source, "a", &text);
    blobs_put(source, "b", &edited);
    export(0, &early);
    assert_ok(cf_snapshot_head(((blob_store *)source)->store, BLOBS_DATASET, false, &head, &err));
    blobs_put(source, "a", &edited);
    blobs_unlink(source, "b");
    export(0, &whole);
    export(head.number, &increment);
    cf_buf_free(&text);
    cf_buf_free(&edited);
}

static int pass(void *context, const char *name)
{
    (void)context, (void)name;
    return 0;
}

static void read_back(cf_store *store, const char *name)
{
    cf_snapshot *snapshot;
    cf_buf text = {0};
    cf_error why;

    if (cf_list_datasets(store, pass, NULL, &why) < 0)
        abort();
    if (cf_snapshot_open(store, name, 0, &snapshot, &why) < 0)
        return;
    if (cf_list_versions(snapshot, pass, NULL, &why) < 0)
        abort();
    blobs_text(snapshot, NULL, &text, &why);
    cf_snapshot_close(snapshot);
    cf_buf_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static unsigned runs;
    cf_bytes input = cf_bytes_of(data, size);
    uint8_t choices = cf_bytes_byte(&input);
    cf_buf records = {0};
    char name[16];

    if (!source)
        set_up();
    if (++runs % RUNS_PER_STORE == 0) {
        blobs_remove(&target);
        blobs_make(&target);
    }
    cf_store *store = ((blob_store *)target)->store;
    snprintf(name, sizeof name, "d%u", runs);
    cf_history_import import = {name, cf_bytes_of(early.records.data, early.records.len),
                                .replica = true};
    assert_ok(cf_history_apply(store, &import, &err));

    const cf_buf *sound = choices & INCREMENT ? &increment.records : &whole.records;
    bool damaged = input.left > 0;
    cf_buf_add(&records, sound->data, sound->len);
    while (input.left > 0 && !input.failed) {
        uint64_t position = cf_bytes_varint(&input);
        records.data[position % records.len] ^= cf_bytes_byte(&input);
    }
    import = (cf_history_import){name, cf_bytes_of(records.data, records.len),
                                 .forced = choices & FORCED ? "forced" : NULL,
                                 .replica = choices & REPLICA};
    if (cf_history_apply(store, &import, &(cf_error){0}) < 0 && !damaged && !import.forced)
        abort();
    read_back(store, name);
    cf_buf_free(&records);
    return 0;
}
