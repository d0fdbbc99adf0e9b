/* Finds a table of symbols. Each round parses a sample with the table so far, and keeps the
 * symbols, and pairs of neighbours, that covered the most bytes. */
#include "codec/page/survey.h"
#include "codec/page/symbols.h"

enum {
    ROUNDS = 7,
    STRETCHES = 24, /* of the text, which make the last round's sample */
    STRETCH = 256,
    SAMPLE = STRETCHES * STRETCH,
    PAIR_BITS = 13,
    TOKENS = 512, /* a token is a code, or 256 plus an escaped byte */
    GAINS = 1024,
};

typedef struct candidate {
    uint16_t first, second; /* tokens; second is TOKENS for a symbol on its own */
    uint16_t uses;
    uint16_t gain;
} candidate;

typedef struct trainer {
    cf_symbol_table table;
    cf_symbol tokens[TOKENS + 1];
    uint16_t parsed[SAMPLE];
    uint16_t slots[1 << PAIR_BITS];
    size_t count;
    candidate candidates[TOKENS + SAMPLE], ranked[TOKENS + SAMPLE];
} trainer;

static bool ends_string(cf_symbol symbol)
{
    return symbol.bytes >> (symbol.len - 1) * 8 == CF_TERMINATOR;
}

/* Does nothing if the symbol, or a long one that starts like it, is there already. */
static void add_symbol(cf_symbol_table *table, cf_symbol symbol)
{
    if (symbol.len > 2) {
        cf_long_symbol *slot = &table->by_three[cf_long_symbol_slot(symbol.bytes)];
        unsigned unused = 64 - symbol.len * 8U;
        if (slot->match)
            return;
        *slot = (cf_long_symbol){symbol.bytes << unused, (uint8_t)unused,
                                 (cf_match)(symbol.len << 8 | table->count)};
    }
    table->symbols[table->count++] = symbol;
}

static void clear_table(cf_symbol_table *table)
{
    /* No word shifted left by one is odd. */
    for (size_t i = 0; i < CF_COUNT(table->by_three); i++)
        table->by_three[i] = (cf_long_symbol){1, 1, 0};
    table->count = 0;
    add_symbol(table, (cf_symbol){CF_TERMINATOR, 1});
}

static void index_short_symbols(cf_symbol_table *table)
{
    for (size_t byte = 0; byte < 256; byte++)
        table->by_two[byte] = 1 << 8 | CF_ESCAPE;
    for (size_t code = 0; code < table->count; code++)
        if (table->symbols[code].len == 1)
            table->by_two[table->symbols[code].bytes] = (cf_match)(1 << 8 | code);
    for (size_t done = 256; done < CF_COUNT(table->by_two); done *= 2)
        memcpy(table->by_two + done, table->by_two, done * sizeof *table->by_two);
    for (size_t code = 0; code < table->count; code++)
        if (table->symbols[code].len == 2)
            table->by_two[table->symbols[code].bytes] = (cf_match)(2 << 8 | code);
}

/* Parses some stretches, other ones each round, and returns the number of tokens. */
static size_t parse_sample(trainer *t, const uint8_t *joined, size_t len, unsigned round)
{
    size_t stretches = STRETCHES * (round + 1) / ROUNDS, step = len / stretches, count = 0;

    for (size_t i = 0; i < stretches; i++) {
        const uint8_t *at = joined + i * step, *end = at + CF_MIN(step, STRETCH);
        while (at < end) {
            unsigned match = cf_symbol_match(&t->table, at), code = match & 0xff;
            t->parsed[count++] = (uint16_t)(code == CF_ESCAPE ? 256U + *at : code);
            at += match >> 8;
        }
    }
    return count;
}

static void count_pair(trainer *t, uint16_t first, uint16_t second)
{
    size_t at = cf_hash_word(first * TOKENS + second, PAIR_BITS);

    for (; t->slots[at]; at = (at + 1) % CF_COUNT(t->slots)) {
        candidate *pair = &t->candidates[t->slots[at]];
        if (pair->first == first && pair->second == second) {
            pair->uses++;
            return;
        }
    }
    t->slots[at] = (uint16_t)t->count;
    t->candidates[t->count++] = (candidate){first, second, 1, 0};
}

static void count_candidates(trainer *t, size_t parsed, bool with_pairs)
{
    memcpy(t->tokens, t->table.symbols, t->table.count * sizeof *t->tokens);
    memset(t->slots, 0, sizeof t->slots);
    for (t->count = 0; t->count < TOKENS; t->count++)
        t->candidates[t->count] = (candidate){(uint16_t)t->count, TOKENS, 0, 0};
    for (size_t i = 0; i < parsed; i++) {
        cf_symbol symbol = t->tokens[t->parsed[i]];
        /* A byte counts as one token, with or without a code. */
        t->candidates[symbol.len == 1 ? 256 + symbol.bytes : t->parsed[i]].uses++;
        if (with_pairs && i + 1 < parsed && symbol.len < CF_SYMBOL_BYTES && !ends_string(symbol))
            count_pair(t, t->parsed[i], t->parsed[i + 1]);
    }
}

static cf_symbol symbol_of(const trainer *t, candidate c)
{
    cf_symbol first = t->tokens[c.first], second = t->tokens[c.second];

    if (second.len == 0)
        return first;
    return (cf_symbol){first.bytes | second.bytes << first.len * 8,
                       (uint8_t)CF_MIN(first.len + second.len, CF_SYMBOL_BYTES)};
}

/* A counting sort by falling gain. Returns how many candidates have any. */
static size_t rank_candidates(trainer *t)
{
    uint16_t starts[GAINS + 1] = {0};

    for (size_t i = 0; i < t->count; i++) {
        candidate *c = &t->candidates[i];
        bool pair = c->second != TOKENS;
        size_t len = c->uses > (pair ? 2 : 0) ? symbol_of(t, *c).len : 0;
        /* A byte without a symbol costs two, and longer symbols fall back on it. */
        c->gain = (uint16_t)CF_MIN(c->uses * (len == 1 ? 8 : len), GAINS - 1);
        starts[GAINS - c->gain]++;
    }
    for (size_t rank = 1; rank < GAINS; rank++)
        starts[rank] += starts[rank - 1];
    size_t gainful = starts[GAINS - 1];
    for (size_t i = 0; i < t->count; i++)
        t->ranked[starts[GAINS - 1 - t->candidates[i].gain]++] = t->candidates[i];
    return gainful;
}

static void rebuild_table(trainer *t)
{
    size_t gainful = rank_candidates(t);

    clear_table(&t->table);
    for (size_t i = 0; i < gainful && t->table.count < CF_ESCAPE; i++)
        if (t->ranked[i].first != 256 + CF_TERMINATOR)
            add_symbol(&t->table, symbol_of(t, t->ranked[i]));
    index_short_symbols(&t->table);
}

const cf_symbol_table *cf_symbols_train(cf_page_coder *coder, const uint8_t *joined, size_t len)
{
    cf_buf_clear(&coder->trainer);
    if (cf_buf_reserve(&coder->trainer, sizeof(trainer)) < 0)
        return NULL;
    trainer *t = (trainer *)coder->trainer.data;
    for (size_t byte = 0; byte < 256; byte++)
        t->tokens[256 + byte] = (cf_symbol){byte, 1};
    t->tokens[TOKENS] = (cf_symbol){0, 0};
    clear_table(&t->table);
    index_short_symbols(&t->table);
    for (unsigned round = 0; round < ROUNDS; round++) {
        count_candidates(t, parse_sample(t, joined, len, round), round + 1 < ROUNDS);
        rebuild_table(t);
    }
    return &t->table;
}
