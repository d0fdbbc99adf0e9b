#include "src/format/json/json_fast_path.h"

#include <errno.h>

#include "src/format/json/json_scan.h"

/* Copies and comparisons of this size need no branches, and stay within the slack. */
#define SHORT_BYTES 32

/* A name between quotes, and a colon. Most fit the first two words. */
typedef struct key {
    uint64_t masks[2];
    size_t len;
    char text[CF_NAME_MAX + sizeof "\"\":"];
} key;

int cf_json_fast_path_keys(const cf_names *names, cf_buf *keys)
{
    cf_buf_clear(keys);
    for (size_t i = 0; i < names->count; i++) {
        cf_bytes name = cf_names_at(names, i);
        key made = {.len = name.left + strlen("\"\":"), .text = "\""};
        char *end = mempcpy(made.text + 1, name.at, name.left);
        memcpy(end, "\":", sizeof "\":");
        if (cf_json_past_plain(made.text + 1, end) < end) {
            keys->len = 0;
            return 0;
        }
        memset(made.masks, 0xff, CF_MIN(made.len, sizeof made.masks));
        if (cf_buf_add(keys, &made, sizeof made) < 0)
            return -ENOMEM;
    }
    return 0;
}

CF_INLINE bool starts_with(const char *at, const char *end, const key *wanted)
{
    const size_t head = sizeof wanted->masks;

    return (ptrdiff_t)wanted->len < end - at &&
           (cf_get_word(at) & wanted->masks[0]) == cf_get_word(wanted->text) &&
           (cf_get_word(at + 8) & wanted->masks[1]) == cf_get_word(wanted->text + 8) &&
           (wanted->len <= head || !memcmp(at + head, wanted->text + head, wanted->len - head));
}

/* The end of a usual value, or NULL. */
CF_INLINE const char *past_value(const char *at, const char *end)
{
    if (*at == '"') {
        at = cf_json_past_plain(at + 1, end);
        return at < end && *at == '"' ? at + 1 : NULL;
    }
    if (*at <= '9')
        return cf_json_past_number(at);
    size_t len = 4 + (*at == 'f');
    uint64_t word = cf_get_word(at) << (64 - 8 * len);
    bool known = (word == cf_get_word("\0\0\0\0null")) || (word == cf_get_word("\0\0\0\0true")) ||
                 (word == cf_get_word("\0\0\0false"));
    return known ? at + len : NULL;
}

int cf_json_fast_path(const cf_buf *keys, cf_bytes text, cf_grid *grid)
{
    const key *wanted = (const key *)keys->data;
    const size_t count = keys->len / sizeof *wanted;
    const char *at = (const char *)text.at, *end = at + text.left;

    if (cf_buf_reserve(&grid->text, text.left + SHORT_BYTES) < 0 ||
        cf_buf_reserve(&grid->ends, (count + 1) * sizeof(uint32_t)) < 0)
        return -ENOMEM;
    char *cells = (char *)grid->text.data, *to = cells + grid->text.len;
    uint32_t *ends = (uint32_t *)(grid->ends.data + grid->ends.len);

    for (size_t i = 0; i < count; i++, wanted++) {
        if (*at++ != (i ? ',' : '{'))
            return 0;
        if (__builtin_expect(*at == ' ', 0))
            at++;
        if (!starts_with(at, end, wanted))
            return 0;
        const char *value = at + wanted->len;
        if (__builtin_expect(*value == ' ', 0))
            value++;
        if (!(at = past_value(value, end)))
            return 0;
        size_t len = *value == 'n' ? 0 : (size_t)(at - value);
        memcpy(to, value, SHORT_BYTES);
        if (len > SHORT_BYTES)
            memcpy(to, value, len);
        to += len;
        ends[i] = (uint32_t)(to - cells);
        *to++ = ',';
    }
    if (*at != '}' || at + 1 != end)
        return 0;
    grid->text.len = (size_t)(to - cells);
    grid->ends.len += count * sizeof *ends;
    return (int)count;
}
