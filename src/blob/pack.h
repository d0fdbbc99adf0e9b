/* Where payloads lie: loose in the manifest, or in the bundles of pack files.
 *
 * Small payloads share a bundle, and so their compression; a large one has a bundle to itself.
 * Nothing here checks a payload's bytes: the hash of the decoded piece does. */
#ifndef CF_PACK_H
#define CF_PACK_H
#include "src/base/ordered.h"
#include "src/manifest/content.h"
#include "src/table/write/txn.h"

#define CF_PAYLOAD_LARGE ((size_t)128 << 10)
#define CF_BUNDLE_BYTES ((size_t)512 << 10)

/* zstd levels. */
enum { CF_SQUEEZE_QUICK = 1, CF_SQUEEZE_BULK = 3, CF_SQUEEZE_TIGHT = 8 };

/* Replaces `out` with the bytes under zstd, or as they are if that saves too little. Returns 0 or
 * -ENOMEM. */
int cf_squeeze(cf_bytes bytes, int level, cf_buf *out);

/* Writes one pack file, which is made on first use, and compresses its bundles on the pool. Set
 * `store` and `level`, and zero the rest. */
typedef struct cf_packer {
    cf_store *store;
    int level;
    cf_datafile *file;
    cf_buf pieces; /* of cf_piece, in order of id; each gets its bundle when that is written */
    cf_buf shared, members; /* the payloads of the bundle being filled, and their pieces' places */
    cf_ordered queue;
    uint64_t bytes; /* taken so far */
} cf_packer;

/* Takes a piece, whose id is higher than the last one's. */
int cf_packer_add(cf_packer *packer, const cf_piece *piece, cf_bytes payload, cf_error *err);
size_t cf_packer_count(const cf_packer *packer);
/* A piece that it has taken, or NULL. */
const cf_piece *cf_packer_find(const cf_packer *packer, uint64_t id);
/* The payload of such a piece that has no bundle yet. */
int cf_packer_payload(cf_packer *packer, uint64_t id, cf_bytes *out, cf_error *err);
/* Writes what is left, and syncs the file. */
int cf_packer_flush(cf_packer *packer, cf_error *err);
/* After the flush, in a transaction of the manifest: enters the file and the pieces. With `moved`,
 * these are stored pieces in a new place, and one that has gone stays gone. */
int cf_packer_record(cf_packer *packer, bool moved, cf_error *err);
/* Gives the file, if there is one, to a transaction. */
int cf_packer_hand_over(cf_packer *packer, cf_txn *txn, cf_error *err);
/* Removes the file unless it was handed over or `keep`, and leaves the packer fit for use. */
void cf_packer_free(cf_packer *packer, bool keep);

/* A read shares cached bytes only with reads of the same epoch. Readers all use one. A writer, who
 * makes new data depend on what it reads, uses the present one, which lasts a few seconds: right
 * bytes in the cache may have been damaged on disk since. */
#define CF_EPOCH_OF_READERS 0
uint64_t cf_epoch_now(void);

/* One thread's way to many pieces. It keeps the records that it has read, and the last bundle. */
typedef struct cf_pieces {
    cf_store *store;
    uint64_t epoch;
    cf_packer *pending; /* a writer's own pieces, or NULL */
    cf_packed_reader records;
    cf_bundle bundle;
    cf_cached *held;
    cf_buf stored, whole;
} cf_pieces;

cf_pieces cf_pieces_of(cf_store *store, uint64_t epoch);
void cf_pieces_free(cf_pieces *pieces);
/* Returns 1, 0 if there is no such piece, or -errno. */
int cf_pieces_find(cf_pieces *pieces, uint64_t id, cf_piece *out, cf_error *err);

/* Gives a piece's payload, following it if it has moved. It is valid until the next is read. Damage
 * is -EIO. */
int cf_payload_read(cf_pieces *pieces, const cf_piece *piece, cf_bytes *out, cf_error *err);
/* The same for a loose payload, given the form in which it is stored. */
int cf_payload_expand(cf_pieces *pieces, const cf_piece *piece, cf_bytes stored, cf_bytes *out,
                      cf_error *err);
/* Fails with -EIO, saying where the payload lies. */
int cf_payload_damaged(const cf_piece *piece, cf_error *err);

/* Keeps a new piece's squeezed payload loose. Returns 1 if the loose ones are now worth a pack,
 * else 0 or -errno. */
int cf_loose_hold(cf_store *store, const cf_piece *piece, cf_bytes squeezed, cf_error *err);
/* In a transaction of the manifest: moves the loose payloads to an empty packer's file. */
int cf_loose_pack(cf_packer *packer, cf_error *err);
#endif
