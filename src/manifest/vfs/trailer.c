#include "src/manifest/vfs/trailer.h"

#include <endian.h>
#include <string.h>
#include <xxhash.h>

#define TRAILER_AT (CF_MANIFEST_PAGE_BYTES - CF_TRAILER_BYTES)
#define SUMMED_BYTES (CF_MANIFEST_PAGE_BYTES - 12)
#define WORDS (CF_TRAILER_BYTES / 4)
/* Places in the header of the first page. */
#define MAGIC "SQLite format 3"
#define RESERVED_BYTES 20
#define CHANGE_COUNTER 24
#define USER_VERSION 60
#define LAST_WRITER 92

/* The format version is left out, so that a newer one is refused by name and not as damage. So is
 * what SQLite stamps on the page when it sets that. */
static uint32_t checksum_of(const uint8_t *page)
{
    uint8_t first[SUMMED_BYTES];

    if (memcmp(page, MAGIC, sizeof MAGIC) != 0)
        return (uint32_t)XXH3_64bits(page, SUMMED_BYTES);
    memcpy(first, page, sizeof first);
    memset(first + CHANGE_COUNTER, 0, 4);
    memset(first + USER_VERSION, 0, 4);
    memset(first + LAST_WRITER, 0, 8);
    return (uint32_t)XXH3_64bits(first, sizeof first);
}

/* What the trailer adds to the two sums of SQLite's log. */
static void log_sums(const uint8_t *page, uint32_t sums[2])
{
    uint32_t words[WORDS];

    memcpy(words, page + TRAILER_AT, sizeof words);
    sums[0] = sums[1] = 0;
    for (size_t i = 0; i < WORDS; i += 2) {
        sums[0] += words[i] + sums[1];
        sums[1] += words[i + 1] + sums[0];
    }
}

/* SQLite has summed the page for its log by now, so the last two words undo what the rest change.
 */
void cf_trailer_write(uint8_t *page, uint32_t number, uint64_t generation)
{
    cf_trailer trailer = {generation, number, 0};
    uint8_t *last = page + TRAILER_AT + sizeof trailer;
    uint32_t wanted[2], sums[2];

    log_sums(page, wanted);
    memcpy(page + TRAILER_AT, &trailer, sizeof trailer);
    trailer.checksum = checksum_of(page);
    memcpy(page + TRAILER_AT, &trailer, sizeof trailer);
    memset(last, 0, sizeof sums);
    log_sums(page, sums);
    const uint32_t balance[2] = {wanted[0] - sums[0], wanted[1] - sums[1] - (wanted[0] - sums[0])};
    memcpy(last, balance, sizeof balance);
}

cf_trailer cf_trailer_read(const uint8_t *page)
{
    cf_trailer trailer;

    memcpy(&trailer, page + TRAILER_AT, sizeof trailer);
    return trailer;
}

bool cf_trailer_checksum_holds(const uint8_t *page)
{
    return cf_trailer_read(page).checksum == checksum_of(page);
}

bool cf_trailer_is_blank(const uint8_t *page)
{
    return page[0] == 0 && memcmp(page, page + 1, CF_MANIFEST_PAGE_BYTES - 1) == 0;
}

/* No checksum covers the version, so it alone must not make format 2 pass for format 1. */
uint32_t cf_trailer_format(const uint8_t *first)
{
    uint32_t version;

    memcpy(&version, first + USER_VERSION, sizeof version);
    version = be32toh(version);
    return version == 1 && first[RESERVED_BYTES] == CF_TRAILER_BYTES ? 2 : version;
}
