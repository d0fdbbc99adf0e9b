/* Reads stored pieces through rows that the input damages: a byte picks the piece, then each field
 * of its row is changed by a varint. The read gives the right bytes or EIO. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/blob/piece.h"
#include "tests/support/blob_store.h"

#define FILES 7

static void *state;
static blob_store uncached;
static cf_buf files[FILES];
static cf_piece pieces[FILES];

static void clean_up(void)
{
    cf_store_close(uncached.store);
    blobs_remove(&state);
}

/* A bundle of its own, compressed or not, a shared one and loose payloads; whole and as deltas. */
static void set_up(void)
{
    files[0] = sample_prose(1, CF_PAYLOAD_LARGE);
    files[1] = sample_noise(2, CF_PAYLOAD_LARGE);
    files[2] = sample_prose(3, CF_PAYLOAD_LARGE - 1);
    files[3] = sample_edit(&files[2], 4, 10);
    files[4] = sample_noise(5, CF_PAYLOAD_LARGE - 1);
    files[5] = sample_prose(6, 1000);
    files[6] = sample_edit(&files[3], 7, 10);
    blobs_make(&state);
    const blob_store *s = state;
    uncached = blobs_open(cf_store_path(s->store), 0);
    atexit(clean_up);
    for (size_t i = 0; i < FILES; i++)
        pieces[i].id = CF_CONTENT_ROW(blobs_put(s, "file", &files[i]).content);
    cf_pieces stored = cf_pieces_of(s->store, CF_EPOCH_OF_READERS);
    for (size_t i = 0; i < FILES; i++)
        assert_ok(cf_piece_get(&stored, pieces[i].id, 0, &pieces[i], &err));
    cf_pieces_free(&stored);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_bytes input = cf_bytes_of(data, size);
    cf_cached *held = NULL;

    if (!state)
        set_up();
    size_t number = cf_bytes_byte(&input) % FILES;
    cf_piece piece = pieces[number];
    uint64_t *fields[] = {&piece.length,        &piece.start,       &piece.bundle.offset,
                          &piece.bundle.stored, &piece.bundle.size, &piece.bundle.file,
                          &piece.base,          &piece.depth,       &piece.planes};
    for (size_t i = 0; i < CF_COUNT(fields); i++)
        *fields[i] ^= cf_bytes_varint(&input);
    cf_pieces stored = cf_pieces_of(uncached.store, CF_EPOCH_OF_READERS);
    int rc = cf_piece_load(&stored, &piece, &held, &(cf_error){0});
    cf_pieces_free(&stored);
    if (held ? memcmp(cf_cached_object(held), files[number].data, piece.size) != 0 : rc != -EIO)
        abort();
    cf_cached_release(held);
    return 0;
}
