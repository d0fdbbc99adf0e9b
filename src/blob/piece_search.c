/* Finds stored pieces that a new one equals or resembles. A candidate that is damaged, or that
 * vacuum has just taken, is passed over, so writing a hurt file again heals it. */
#include <errno.h>
#include <string.h>

#include "codec/delta/delta.h"
#include "src/blob/piece.h"

#define CANDIDATES (2 + CF_SKETCH_HASHES)
#define DELTA_MIN 64 /* shorter pieces stay whole */
/* A delta this many times smaller than its piece ends the search. */
#define AMPLE_GAIN 16

typedef struct search {
    cf_store *store;
    cf_bytes target;
    unsigned depth;
    cf_piece base;
    bool fell_back; /* `base` stands in for a candidate whose chain was full */
    cf_buf *delta;  /* against `base`; empty if there is none */
    cf_buf trial;
} search;

static int pass_over_damage(int rc)
{
    return rc == -EIO ? 0 : rc;
}

int cf_piece_match(cf_store *store, cf_bytes bytes, cf_piece *piece, cf_error *err)
{
    cf_cached *held = NULL;
    cf_piece stored;
    uint64_t id = 0;
    int rc = cf_hint_find(cf_store_manifest(store), CF_HINT_EQUAL, piece->hash, &id, err);

    if (rc <= 0)
        return rc;
    rc = cf_piece_get(store, id, &stored, err);
    if (rc == 0 && stored.hash == piece->hash && stored.size == bytes.left)
        rc = cf_piece_load(store, &stored, cf_epoch_now(), &held, err);
    if (held && memcmp(cf_cached_object(held), bytes.at, bytes.left) == 0)
        piece->id = id;
    cf_cached_release(held);
    return pass_over_damage(rc);
}

/* Returns 1 and adopts the base if its delta is at most `limit` bytes, else 0 or -errno. */
static int try_base(search *s, const cf_piece *base, size_t limit, cf_error *err)
{
    cf_cached *held = NULL;
    int rc = cf_piece_load(s->store, base, cf_epoch_now(), &held, err);

    if (rc < 0)
        return rc;
    rc = cf_delta_encode(cf_bytes_of(cf_cached_object(held), base->size), s->target, limit,
                         &s->trial);
    cf_cached_release(held);
    if (rc < 0)
        return rc == -E2BIG ? 0 : cf_check(err, rc);
    cf_buf beaten = *s->delta;
    *s->delta = s->trial;
    s->trial = beaten;
    s->base = *base;
    return 1;
}

static size_t longest_useful(const search *s)
{
    return s->target.left - s->target.left / 8;
}

static int try_candidate(search *s, uint64_t id, cf_error *err)
{
    cf_piece base;
    int rc = cf_piece_get(s->store, id, &base, err);

    while (rc == 0 && base.depth >= s->depth)
        rc = cf_piece_get_base(s->store, &base, &base, err);
    if (rc == 0 && base.id != s->base.id)
        rc = try_base(s, &base, s->delta->len ? s->delta->len - 1 : longest_useful(s), err);
    if (rc == 1)
        s->fell_back = base.id != id;
    return rc < 0 ? pass_over_damage(rc) : 0;
}

/* Always falling back one step would make each revision repeat all the edits since that base.
 * Going further up costs about the payloads that are skipped, and leaves room below for short
 * deltas, so go on while a step adds less than half. Above the top lies a whole copy. */
static int climb(search *s, cf_error *err)
{
    uint64_t cost = s->delta->len;
    cf_piece base = s->base;
    int rc = 0;

    while (rc == 0 && base.length < cost / 2 && base.base != 0) {
        cost += base.length;
        rc = cf_piece_get_base(s->store, &base, &base, err);
    }
    if (rc == 0 && base.base == 0 && cost > s->target.left / 2)
        s->delta->len = 0;
    else if (rc == 0 && base.id != s->base.id)
        rc = try_base(s, &base, longest_useful(s), err);
    return rc < 0 ? pass_over_damage(rc) : 0;
}

/* Drops the delta unless, both compressed, it is under 0.8 of the whole piece. */
static int weigh(search *s)
{
    int rc = cf_squeeze(cf_bytes_of(s->delta->data, s->delta->len), CF_SQUEEZE_QUICK, &s->trial);
    size_t bar = s->trial.len + s->trial.len / 4;
    /* If a part alone clears the bar, the rest need not be compressed. */
    size_t part = CF_MIN(s->target.left, 8 * bar + 1024);

    if (rc == 0)
        rc = cf_squeeze(cf_bytes_of(s->target.at, part), CF_SQUEEZE_QUICK, &s->trial);
    if (rc == 0 && s->trial.len <= bar && part < s->target.left)
        rc = cf_squeeze(s->target, CF_SQUEEZE_QUICK, &s->trial);
    if (s->trial.len <= bar)
        s->delta->len = 0;
    return rc;
}

static bool is_repeat(const uint64_t *ids, size_t at)
{
    for (size_t i = 0; i < at; i++)
        if (ids[i] == ids[at])
            return true;
    return false;
}

static int try_kin(search *s, const cf_kin *kin, cf_error *err)
{
    uint64_t ids[CANDIDATES] = {[0] = kin->previous, [CANDIDATES - 1] = kin->neighbour};
    int rc = 0;

    for (size_t i = 0; rc >= 0 && i < CANDIDATES; i++) {
        if (s->delta->len > 0 && s->delta->len < s->target.left / AMPLE_GAIN)
            break;
        if (i >= 1 && i <= kin->sketch.count)
            rc = cf_hint_find(cf_store_manifest(s->store), CF_HINT_SIMILAR,
                              kin->sketch.hashes[i - 1], &ids[i], err);
        if (rc >= 0 && ids[i] != 0 && !is_repeat(ids, i))
            rc = try_candidate(s, ids[i], err);
    }
    return rc < 0 ? rc : 0;
}

int cf_piece_relate(cf_store *store, cf_bytes bytes, const cf_kin *kin, cf_piece *piece,
                    cf_buf *delta, cf_error *err)
{
    search s = {.store = store, .target = bytes, .delta = delta};

    cf_buf_clear(delta);
    s.depth = CF_MIN(kin->depth, CF_DEPTH_MAX);
    if (s.depth == 0 || bytes.left < DELTA_MIN)
        return 0;
    int rc = try_kin(&s, kin, err);
    if (rc == 0 && s.fell_back)
        rc = climb(&s, err);
    if (rc == 0 && delta->len > 0)
        rc = cf_check(err, weigh(&s));
    if (rc == 0 && delta->len > 0) {
        piece->base = s.base.id;
        piece->depth = s.base.depth + 1;
    }
    cf_buf_free(&s.trial);
    return rc;
}
