#include "tests/support/sample.h"

#include <string.h>

#include "tests/support/unit.h"

#define VOCABULARY 500
#define EDIT_MAX 24

cf_buf sample_noise(uint64_t seed, size_t len)
{
    cf_buf out = {0};

    assert_int_equal(cf_buf_reserve(&out, len + sizeof(uint64_t)), 0);
    for (size_t at = 0; at < len; at += sizeof(uint64_t)) {
        uint64_t bits = test_random(&seed);
        memcpy(out.data + at, &bits, sizeof bits);
    }
    out.len = len;
    return out;
}

cf_buf sample_prose(uint64_t seed, size_t len)
{
    cf_buf out = {0};

    while (out.len <= len) {
        uint64_t word = test_random(&seed) % VOCABULARY, letters = test_random(&word);
        for (unsigned i = 2 + letters % 7; i > 0; i--, letters /= 26)
            cf_buf_byte(&out, 'a' + letters % 26);
        assert_int_equal(cf_buf_byte(&out, test_random(&seed) % 9 ? ' ' : '\n'), 0);
    }
    out.len = len;
    return out;
}

cf_buf sample_edit(const cf_buf *from, uint64_t seed, unsigned edits)
{
    cf_bytes rest = sample_bytes(from);
    cf_buf out = {0};

    for (; edits > 0; edits--) {
        size_t kept = test_random(&seed) % (rest.left / edits + 1);
        size_t removed = test_random(&seed) % (CF_MIN(rest.left - kept, EDIT_MAX) + 1);
        cf_buf_add(&out, cf_bytes_take(&rest, kept + removed), kept);
        for (unsigned added = 1 + test_random(&seed) % EDIT_MAX; added > 0; added--)
            cf_buf_byte(&out, 'A' + test_random(&seed) % 26);
    }
    assert_int_equal(cf_buf_add(&out, rest.at, rest.left), 0);
    return out;
}
