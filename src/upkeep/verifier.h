/* The parts of verification, and what they share. */
#ifndef CF_VERIFIER_H
#define CF_VERIFIER_H
#include "src/base/idset.h"
#include "src/table/layout/snapshot.h"
#include "src/upkeep/upkeep.h"

typedef struct cf_verifier {
    cf_store *store;
    cf_fault_fn report;
    void *context;
    cf_verified *counts;
    /* Fingerprints of what was checked or reported, since most of it is in many versions. */
    cf_idset seen;
    cf_idset sound_pieces;
    cf_idset bad_content; /* fingerprints of a content and a size that do not hold */
    cf_buf hurt;          /* the lives of entries with such content, as cf_version_span */
} cf_verifier;

/* Takes the result of a check. Damage is reported, with its place before it, and gives 0, as does a
 * file that has not been fetched; any other result comes back. */
int cf_verifier_judge(cf_verifier *verifier, int rc, cf_error *err, const char *place, ...)
    CF_PRINTF(4);
/* Returns 1 the first time that these bytes come, then 0, or -errno. */
int cf_verifier_is_new(cf_verifier *verifier, const cf_buf *fingerprint, cf_error *err);

/* Checks a version's pages, text lengths, sums and zones, from a fragment on. */
int cf_verify_table(cf_verifier *verifier, cf_snapshot *snapshot, uint64_t first, cf_error *err);

/* Checks the content of every entry of every version, and lists those that are hurt. */
int cf_verify_content(cf_verifier *verifier, cf_error *err);
/* Whether this is the first version to come that has one of those entries. */
bool cf_verify_shows_hurt(cf_verifier *verifier, const cf_version *version);
/* Reports a version's hurt files by their paths, and with `rows`, those that no row names. */
int cf_verify_files(cf_verifier *verifier, cf_snapshot *snapshot, bool rows, cf_error *err);
#endif
