#include "src/blob/search.h"

#include <errno.h>
#include <string.h>

#include "codec/delta/delta.h"
#include "codec/delta/tensor.h"

#define CANDIDATES (2 + CF_SKETCH_HASHES)
#define DELTA_MIN 64 /* shorter pieces stay whole */
/* A delta this many times smaller than its piece ends the search. */
#define AMPLE_GAIN 16
/* A hint takes room too, so a piece gets a further one for each such length. */
#define BYTES_PER_HINT 2048
#define OWN_SLOTS_MIN 16

typedef struct hint {
    uint64_t key, piece;
} hint;

/* The search for one piece's base. */
typedef struct trial {
    cf_search *search;
    cf_bytes target;
    unsigned depth;
    cf_piece base;
    bool fell_back; /* `base` stands in for a candidate whose chain was full */
    cf_buf *delta;  /* against `base`; empty if there is none */
} trial;

cf_search cf_search_of(cf_packer *packer)
{
    cf_search search = {.pieces = cf_pieces_of(packer->store, cf_epoch_now()),
                        .hints.table =
                            cf_content_table(cf_store_manifest(packer->store), CF_PACKED_HINT)};

    search.pieces.pending = packer;
    return search;
}

void cf_search_free(cf_search *search)
{
    cf_pieces_free(&search->pieces);
    cf_packed_reader_free(&search->hints);
    cf_buf_free(&search->own);
    cf_buf_free(&search->delta);
    cf_buf_free(&search->trial);
    search->own_count = 0;
}

/* The slot that has a key, or would have. */
static hint *slot_of(const cf_buf *table, uint64_t key)
{
    hint *slots = (hint *)table->data;
    size_t mask = table->len / sizeof *slots - 1, at = (key * 0x9e3779b97f4a7c15) >> 32 & mask;

    while (slots[at].key != 0 && slots[at].key != key)
        at = (at + 1) & mask;
    return &slots[at];
}

static int grow(cf_buf *table)
{
    size_t len = CF_MAX(2 * table->len, OWN_SLOTS_MIN * sizeof(hint));
    const hint *old = (const hint *)table->data;
    cf_buf larger = {0};

    if (cf_buf_reserve(&larger, len) < 0)
        return -ENOMEM;
    memset(larger.data, 0, larger.len = len);
    for (size_t i = 0; i < table->len / sizeof *old; i++)
        if (old[i].key != 0)
            *slot_of(&larger, old[i].key) = old[i];
    cf_buf_free(table);
    *table = larger;
    return 0;
}

static int note_hint(cf_search *search, cf_hint_kind kind, uint64_t hash, uint64_t piece,
                     cf_error *err)
{
    uint64_t key = cf_hint_key(kind, hash);

    if (2 * search->own_count >= search->own.len / sizeof(hint) && grow(&search->own) < 0)
        return cf_check(err, -ENOMEM);
    hint *slot = slot_of(&search->own, key);
    search->own_count += slot->key == 0;
    *slot = (hint){key, piece};
    return 0;
}

static int pass_over_damage(int rc)
{
    return rc == -EIO || rc == -EREMOTE ? 0 : rc;
}

/* Gives 0 if there is no hint. */
static int find_hint(cf_search *search, cf_hint_kind kind, uint64_t hash, uint64_t *piece,
                     cf_error *err)
{
    uint64_t key = cf_hint_key(kind, hash);

    *piece = search->own_count ? slot_of(&search->own, key)->piece : 0;
    int rc = *piece ? 0 : cf_hint_find(&search->hints, key, piece, err);
    return pass_over_damage(CF_MIN(rc, 0));
}

int cf_search_record(cf_search *search, cf_error *err)
{
    const hint *slots = (const hint *)search->own.data;
    cf_packed_batch batch = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < search->own.len / sizeof *slots; i++)
        if (slots[i].key != 0)
            rc = cf_hint_add(&batch, slots[i].key, slots[i].piece, err);
    if (rc == 0)
        rc = cf_packed_write(search->hints.table, &batch, err);
    cf_packed_batch_free(&batch);
    return rc;
}

static int try_equal(cf_search *search, cf_bytes bytes, uint64_t id, cf_piece *piece, cf_error *err)
{
    cf_cached *held = NULL;
    cf_piece stored;
    int rc = cf_piece_get(&search->pieces, id, 0, &stored, err);

    if (rc == 0 && stored.hash == piece->hash && stored.size == bytes.left)
        rc = cf_piece_load(&search->pieces, &stored, &held, err);
    if (held && memcmp(cf_cached_object(held), bytes.at, bytes.left) == 0)
        piece->id = id;
    cf_cached_release(held);
    return pass_over_damage(rc);
}

int cf_search_equal(cf_search *search, cf_bytes bytes, const cf_kin *kin, cf_piece *piece,
                    cf_error *err)
{
    uint64_t id = 0;
    int rc = kin->previous ? try_equal(search, bytes, kin->previous, piece, err) : 0;

    if (rc == 0 && !piece->id)
        rc = find_hint(search, CF_HINT_EQUAL, piece->hash, &id, err);
    return rc == 0 && id && id != kin->previous ? try_equal(search, bytes, id, piece, err) : rc;
}

/* Gets a candidate, or if its chain is full, the nearest of its bases that has room. */
static int get_candidate(trial *s, uint64_t id, cf_piece *out, cf_error *err)
{
    int rc = cf_piece_get(&s->search->pieces, id, 0, out, err);

    while (rc == 0 && out->depth >= s->depth)
        rc = cf_piece_get_base(&s->search->pieces, out, out, err);
    return rc;
}

/* Sets ids[at] to the next candidate, or to 0. They are the previous piece, those that share a hash
 * of the sketch, and the neighbour. */
static int next_candidate(trial *s, const cf_kin *kin, const cf_sketch *sketch, uint64_t *ids,
                          size_t at, cf_error *err)
{
    int rc = 0;

    ids[at] = at == 0 ? kin->previous : at == CANDIDATES - 1 ? kin->neighbour : 0;
    if (at >= 1 && at <= sketch->count)
        rc = find_hint(s->search, CF_HINT_SIMILAR, sketch->hashes[at - 1], &ids[at], err);
    for (size_t i = 0; i < at; i++)
        if (ids[i] == ids[at])
            ids[at] = 0;
    return rc;
}

/* Returns 1 and adopts the base if its delta is at most `limit` bytes, else 0 or -errno. */
static int try_base(trial *s, const cf_piece *base, size_t limit, cf_error *err)
{
    cf_cached *held = NULL;
    int rc = cf_piece_load(&s->search->pieces, base, &held, err);

    if (rc < 0)
        return rc;
    rc = cf_delta_encode(cf_bytes_of(cf_cached_object(held), base->size), s->target, limit,
                         &s->search->trial);
    cf_cached_release(held);
    if (rc < 0)
        return rc == -E2BIG ? 0 : cf_check(err, rc);
    cf_buf beaten = *s->delta;
    *s->delta = s->search->trial;
    s->search->trial = beaten;
    s->base = *base;
    return 1;
}

static size_t longest_useful(const trial *s)
{
    return s->target.left - s->target.left / 8;
}

static int try_candidate(trial *s, uint64_t id, cf_error *err)
{
    cf_piece base;
    int rc = get_candidate(s, id, &base, err);

    if (rc == 0 && base.id != s->base.id)
        rc = try_base(s, &base, s->delta->len ? s->delta->len - 1 : longest_useful(s), err);
    if (rc == 1)
        s->fell_back = base.id != id;
    return rc < 0 ? pass_over_damage(rc) : 0;
}

/* Always falling back one step would make each revision repeat all the edits since that base.
 * Going further up costs about the payloads that are skipped, and leaves room below for short
 * deltas, so go on while a step adds less than half. Above the top lies a whole copy. */
static int climb(trial *s, cf_error *err)
{
    uint64_t cost = s->delta->len;
    cf_piece base = s->base;
    int rc = 0;

    while (rc == 0 && base.length < cost / 2 && base.base != 0) {
        cost += base.length;
        rc = cf_piece_get_base(&s->search->pieces, &base, &base, err);
    }
    if (rc == 0 && base.base == 0 && cost > s->target.left / 2)
        s->delta->len = 0;
    else if (rc == 0 && base.id != s->base.id)
        rc = try_base(s, &base, longest_useful(s), err);
    return rc < 0 ? pass_over_damage(rc) : 0;
}

/* Drops the delta unless, both compressed, it is under 0.8 of the whole piece. */
static int weigh(trial *s)
{
    int rc =
        cf_squeeze(cf_bytes_of(s->delta->data, s->delta->len), CF_SQUEEZE_QUICK, &s->search->trial);
    size_t bar = s->search->trial.len + s->search->trial.len / 4;
    /* If a part alone clears the bar, the rest need not be compressed. */
    size_t part = CF_MIN(s->target.left, 8 * bar + 1024);

    if (rc == 0)
        rc = cf_squeeze(cf_bytes_of(s->target.at, part), CF_SQUEEZE_QUICK, &s->search->trial);
    if (rc == 0 && s->search->trial.len <= bar && part < s->target.left)
        rc = cf_squeeze(s->target, CF_SQUEEZE_QUICK, &s->search->trial);
    if (s->search->trial.len <= bar)
        s->delta->len = 0;
    return rc;
}

/* Leaves a delta in Git's form, if there is one worth keeping. */
static int find_delta(trial *s, const cf_kin *kin, const cf_sketch *sketch, cf_error *err)
{
    uint64_t ids[CANDIDATES];
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < CANDIDATES; i++) {
        if (s->delta->len > 0 && s->delta->len < s->target.left / AMPLE_GAIN)
            break;
        if ((rc = next_candidate(s, kin, sketch, ids, i, err)) == 0 && ids[i] != 0)
            rc = try_candidate(s, ids[i], err);
    }
    if (rc == 0 && s->fell_back)
        rc = climb(s, err);
    return rc == 0 && s->delta->len > 0 ? cf_check(err, weigh(s)) : rc;
}

/* Gives the held bytes of the stored array that is nearest to the target's, or NULL. */
static int find_state(trial *s, const cf_kin *kin, cf_tensor_code code, const cf_sketch *sketch,
                      cf_cached **best, cf_error *err)
{
    uint64_t ids[CANDIDATES];
    unsigned most = 0;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < CANDIDATES; i++) {
        cf_cached *held = NULL;
        cf_piece base;
        /* The last two are mere guesses. */
        if (*best && i >= CANDIDATES - 2)
            break;
        if ((rc = next_candidate(s, kin, sketch, ids, i, err)) < 0 || ids[i] == 0)
            continue;
        if ((rc = get_candidate(s, ids[i], &base, err)) == 0)
            rc = cf_piece_load(&s->search->pieces, &base, &held, err);
        unsigned gain =
            held ? cf_tensor_gain(code, cf_bytes_of(cf_cached_object(held), base.size), s->target)
                 : 0;
        cf_cached_release(gain > most ? *best : held);
        if (gain > most) {
            most = gain;
            *best = held;
            s->base = base;
        }
        rc = pass_over_damage(rc);
    }
    return rc;
}

static int note_sketch(cf_search *search, const cf_sketch *sketch, uint64_t piece, cf_error *err)
{
    int rc = 0;

    for (unsigned i = 0; rc == 0 && i < sketch->count; i++)
        rc = note_hint(search, CF_HINT_SIMILAR, sketch->hashes[i], piece, err);
    return rc;
}

static int encode_bytes(trial *s, const cf_kin *kin, cf_piece *piece, cf_error *err)
{
    cf_sketch sketch = cf_sketch_of(s->target.at, s->target.left);

    sketch.count = (unsigned)CF_MIN(sketch.count, 1 + s->target.left / BYTES_PER_HINT);
    bool named = kin->name && !kin->previous && s->target.left >= BYTES_PER_HINT;
    cf_kin known = *kin;
    int rc = named ? find_hint(s->search, CF_HINT_SIMILAR, kin->name, &known.previous, err) : 0;
    if (rc == 0 && named)
        rc = note_hint(s->search, CF_HINT_SIMILAR, kin->name, piece->id, err);
    if (rc == 0)
        rc = find_delta(s, &known, &sketch, err);
    return rc < 0 ? rc : note_sketch(s->search, &sketch, piece->id, err);
}

/* Values that have moved are found by their bytes, as those of any other file. */
static int encode_array(trial *s, const cf_kin *kin, cf_tensor_code code, cf_piece *piece,
                        cf_error *err)
{
    cf_sketch sketch = cf_tensor_sketch(code, s->target, kin->place);
    cf_cached *state = NULL;
    int rc = s->depth ? find_state(s, kin, code, &sketch, &state, err) : 0;

    if (rc == 0 && s->depth && (rc = note_sketch(s->search, &sketch, piece->id, err)) == 0 &&
        !state)
        rc = encode_bytes(s, kin, piece, err);
    if (rc == 0 && s->delta->len == 0 &&
        (rc = cf_check(err, cf_buf_reserve(s->delta, s->target.left))) == 0) {
        if (!state)
            s->base = (cf_piece){0};
        cf_tensor_split(code, cf_bytes_of(state ? cf_cached_object(state) : NULL, s->base.size),
                        s->target, s->delta->data);
        s->delta->len = s->target.left;
        piece->planes = code;
    }
    cf_cached_release(state);
    return rc;
}

int cf_search_encode(cf_search *search, cf_bytes bytes, const cf_kin *kin, cf_piece *piece,
                     cf_bytes *payload, cf_error *err)
{
    trial s = {search, bytes, CF_MIN(kin->depth, CF_DEPTH_MAX), .delta = &search->delta};
    cf_tensor_code code = cf_tensor_detect(bytes);
    int rc = 0;

    cf_buf_clear(s.delta);
    if (code)
        rc = encode_array(&s, kin, code, piece, err);
    else if (s.depth > 0 && bytes.left >= DELTA_MIN)
        rc = encode_bytes(&s, kin, piece, err);
    *payload = s.delta->len ? cf_bytes_of(s.delta->data, s.delta->len) : bytes;
    if (s.delta->len > 0 && s.base.id) {
        piece->base = s.base.id;
        piece->depth = s.base.depth + 1;
    }
    return rc < 0 ? rc : note_hint(search, CF_HINT_EQUAL, piece->hash, piece->id, err);
}
