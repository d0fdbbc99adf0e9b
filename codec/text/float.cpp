#include "codec/text/float.h"

#include <charconv>

const uint64_t cf_powers_of_five[CF_FIVES] = {1,
                                              5,
                                              25,
                                              125,
                                              625,
                                              3125,
                                              15625,
                                              78125,
                                              390625,
                                              1953125,
                                              9765625,
                                              48828125,
                                              244140625,
                                              1220703125,
                                              6103515625,
                                              30517578125,
                                              152587890625,
                                              762939453125,
                                              3814697265625,
                                              19073486328125,
                                              95367431640625,
                                              476837158203125,
                                              2384185791015625,
                                              11920928955078125,
                                              59604644775390625,
                                              298023223876953125,
                                              1490116119384765625,
                                              7450580596923828125};

cf_shortest cf_float_shortest_any(double magnitude, bool single)
{
    const auto format = std::chars_format::scientific;
    char text[32];
    char *limit = text + sizeof text;
    const char *end = single ? std::to_chars(text, limit, static_cast<float>(magnitude), format).ptr
                             : std::to_chars(text, limit, magnitude, format).ptr;
    const char *at = text;
    uint64_t digits = 0;
    int count = 0, exponent = 0;

    for (; *at != 'e'; at++) {
        if (*at != '.') {
            digits = digits * 10 + static_cast<uint64_t>(*at - '0');
            count++;
        }
    }
    std::from_chars(at + (at[1] == '+' ? 2 : 1), end, exponent);
    return cf_shortest_of(digits, exponent - count + 1);
}

bool cf_float_read(const char *text, size_t len, bool single, double *out)
{
    if (!single)
        return std::from_chars(text, text + len, *out).ec == std::errc();
    float narrow = 0;
    bool in_range = std::from_chars(text, text + len, narrow).ec == std::errc();
    *out = narrow;
    return in_range;
}
