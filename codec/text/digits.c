#include "codec/text/digits.h"

#define E19 ((cf_u128)10000000000000000000U)
#define FOUR_FROM(power) (power), (power)*10, (power)*100, (power)*1000

const cf_u128 cf_powers_of_ten[CF_DECIMAL_DIGITS + 1] = {FOUR_FROM(1ULL),
                                                         FOUR_FROM(10000ULL),
                                                         FOUR_FROM(100000000ULL),
                                                         FOUR_FROM(1000000000000ULL),
                                                         FOUR_FROM(10000000000000000ULL),
                                                         FOUR_FROM(E19 * 10),
                                                         FOUR_FROM(E19 * 100000),
                                                         FOUR_FROM(E19 * 1000000000),
                                                         FOUR_FROM(E19 * 10000000000000),
                                                         E19 * 100000000000000000,
                                                         E19 * 1000000000000000000,
                                                         E19 *E19};

char *cf_put_large(char *to, cf_u128 value, unsigned least)
{
    uint32_t eights[4];
    unsigned count = 0;

    for (; value >> 64; value /= CF_E16) {
        uint64_t low = (uint64_t)(value % CF_E16);
        eights[count++] = (uint32_t)(low % CF_E8);
        eights[count++] = (uint32_t)(low / CF_E8);
    }
    uint64_t rest = (uint64_t)value;
    for (; rest >= CF_E8 || least > 8 * count + 8; rest /= CF_E8)
        eights[count++] = (uint32_t)(rest % CF_E8);
    to = cf_put_small(to, (uint32_t)rest, least > 8 * count ? least - 8 * count : 1);
    while (count)
        to = cf_put_last_digits(to, cf_digits_of_eight(eights[--count]), 8);
    return to;
}
