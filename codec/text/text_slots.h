/* The digits of many numbers at once, in slots that only need copying into place.
 *
 * This is a shortcut for numbers of usual size on AVX-512. Its portable twins, which also take the
 * numbers that it passes over, are the writers in text_format.c. */
#ifndef CF_TEXT_SLOTS_H
#define CF_TEXT_SLOTS_H
#include "codec/text/digits.h"

#define CF_SLOT_ROWS 128
/* Fewer rows are quicker one by one. */
#define CF_SLOT_ROWS_MIN 8

typedef struct cf_slot {
    char digits[24]; /* padded with zeros, the last of which may be a sign; there is no point */
    uint8_t start;   /* where the text does */
    uint8_t whole;   /* how much of it comes before the point, at most 16 */
    uint8_t len;     /* of the text, with any point; 0 if the number was passed over */
    uint8_t unused[5];
} cf_slot;

typedef struct cf_slots {
    _Alignas(64) cf_slot at[CF_SLOT_ROWS + 1]; /* copies read into the next slot */
} cf_slots;

/* Fills a slot for each of at most CF_SLOT_ROWS rows of a number type. A null counts as zero.
 * Returns false, and fills none, where the processor or the type rules that out. */
bool cf_slots_fill(const cf_vector *values, uint32_t first, uint32_t count, cf_slots *slots);

/* Writes up to 41 bytes, and returns the end of the text. */
CF_INLINE char *cf_slot_put(char *to, const cf_slot *slot, bool has_point)
{
    const char *text = (const char *)slot + slot->start;
    size_t whole = slot->whole, len = slot->len;

    memcpy(to, text, 16);
    if (has_point) {
        to[whole] = '.';
        memcpy(to + whole + 1, text + whole, sizeof slot->digits);
    }
    return to + len;
}
#endif
