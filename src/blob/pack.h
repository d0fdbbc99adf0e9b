/* Where payloads lie: loose in the manifest, or in the bundles of pack files.
 *
 * Small payloads share a bundle, and so their compression; a large one has a bundle to itself.
 * Nothing here checks a payload's bytes: the hash of the decoded piece does. */
#ifndef CF_PACK_H
#define CF_PACK_H
#include "src/manifest/content.h"
#include "src/table/write/txn.h"

#define CF_PAYLOAD_LARGE ((size_t)128 << 10)
#define CF_BUNDLE_BYTES ((size_t)512 << 10)

/* zstd levels. */
enum { CF_SQUEEZE_QUICK = 1, CF_SQUEEZE_BULK = 3, CF_SQUEEZE_TIGHT = 8 };

/* Replaces `out` with the bytes under zstd, or as they are if that saves too little. Returns 0 or
 * -ENOMEM. */
int cf_squeeze(cf_bytes bytes, int level, cf_buf *out);

/* A read shares cached bytes only with reads of the same epoch. Readers all use one. A writer, who
 * makes new data depend on what it reads, uses the present one, which lasts a few seconds: right
 * bytes in the cache may have been damaged on disk since. */
#define CF_EPOCH_OF_READERS 0
uint64_t cf_epoch_now(void);

/* Replaces `out` with a piece's payload, following it if it has moved. Damage is -EIO. */
int cf_payload_read(cf_store *store, const cf_piece *piece, uint64_t epoch, cf_buf *out,
                    cf_error *err);
/* Fails with -EIO, saying where the payload lies. */
int cf_payload_damaged(const cf_piece *piece, cf_error *err);

/* Writes one pack file, which is made on first use. Set `store` and `level`, and zero the rest. */
typedef struct cf_packer {
    cf_store *store;
    int level;
    cf_datafile *file;
    cf_buf bundles; /* of cf_bundle */
    cf_buf shared;  /* the payloads of the bundle being filled */
    size_t shared_index;
    cf_buf squeezed;
    uint64_t bytes; /* taken so far */
} cf_packer;

/* Sets piece->start, and piece->bundle.id to a number that cf_packer_bundle resolves. */
int cf_packer_add(cf_packer *packer, cf_bytes payload, cf_piece *piece, cf_error *err);
/* Writes what is left. */
int cf_packer_flush(cf_packer *packer, cf_error *err);
/* Enters the bundles in the manifest. The caller sees to it that the file is synced and kept. */
int cf_packer_record(cf_packer *packer, cf_error *err);
/* Records the bundles, and gives the file to a transaction. */
int cf_packer_hand_over(cf_packer *packer, cf_txn *txn, cf_error *err);
/* The id of a recorded bundle. */
uint64_t cf_packer_bundle(const cf_packer *packer, uint64_t number);
/* Removes the file unless it was handed over or `keep`. */
void cf_packer_free(cf_packer *packer, bool keep);

/* Copies stored pieces to a new pack. */
typedef struct cf_mover {
    cf_packer packer;
    cf_buf pieces; /* of cf_piece, in their new places */
    cf_buf payload;
} cf_mover;

/* Adds a piece whose payload is in mover->payload. */
int cf_mover_add(cf_mover *mover, const cf_piece *piece, cf_error *err);
/* Points the pieces at their copies, once the packer's bundles are recorded. */
int cf_mover_record(cf_mover *mover, cf_error *err);
void cf_mover_free(cf_mover *mover, bool keep);

/* Keeps a new piece's squeezed payload loose, and seals all that are loose once they add up. */
int cf_pack_hold(cf_txn *txn, const cf_piece *piece, cf_bytes squeezed, cf_error *err);
#endif
