#include <stdlib.h>

#include "codec/delta/cdc.h"
#include "tests/support/sample.h"
#include "tests/support/unit.h"

#define PIECES_MAX 256

/* Lists how far each cut lies from the end, and returns how many there are. */
static size_t cuts_of(const uint8_t *bytes, size_t len, size_t *cuts)
{
    size_t count = 0;

    while (len > 0) {
        size_t piece = cf_cdc_next(bytes, len);
        assert_in_range(piece, CF_MIN(len, CF_CDC_MIN), CF_MIN(len, CF_CDC_MAX));
        bytes += piece;
        cuts[count++] = len -= piece;
    }
    return count;
}

static void cuts_stay_put_after_an_insertion(void **state)
{
    cf_buf file = sample_noise(1, 64 * CF_CDC_MEAN);
    size_t longer[PIECES_MAX], shorter[PIECES_MAX];

    (void)state;
    size_t count = cuts_of(file.data, file.len, longer);
    assert_in_range(count, 48, 80);
    assert_int_equal(cuts_of(file.data + 5, file.len - 5, shorter), count);
    assert_memory_equal(longer, shorter, count * sizeof longer[0]);
    cf_buf_free(&file);
}

static void uniform_bytes_are_cut_at_the_limit(void **state)
{
    uint8_t *zeros = calloc(3, CF_CDC_MAX);
    size_t cuts[PIECES_MAX];

    (void)state;
    assert_int_equal(cuts_of(zeros, 3 * CF_CDC_MAX, cuts), 3);
    free(zeros);
}

static bool resemble(const cf_buf *a, const cf_buf *b)
{
    cf_sketch first = cf_sketch_of(a->data, a->len), second = cf_sketch_of(b->data, b->len);

    for (unsigned i = 0; i < first.count; i++)
        for (unsigned j = 0; j < second.count; j++)
            if (first.hashes[i] == second.hashes[j])
                return true;
    return false;
}

static void sketches_tell_an_edit_from_a_stranger(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 50; seed++) {
        cf_buf file = sample_prose(seed, 20000), edit = sample_edit(&file, seed, 20);
        cf_buf stranger = sample_prose(seed + 1000, 20000);
        assert_true(resemble(&file, &edit));
        assert_false(resemble(&file, &stranger));
        cf_buf_free(&file);
        cf_buf_free(&edit);
        cf_buf_free(&stranger);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuts_stay_put_after_an_insertion),
        cmocka_unit_test(uniform_bytes_are_cut_at_the_limit),
        cmocka_unit_test(sketches_tell_an_edit_from_a_stranger),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
