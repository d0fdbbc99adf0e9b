#include "src/format/csv/dialect.h"

#include <errno.h>
#include <string.h>

enum { BEFORE, BARE, QUOTED, CLOSED, MALFORMED };

typedef struct rewrite {
    const cf_dialect *dialect;
    cf_rewriter *at;
    cf_buf *out;
} rewrite;

cf_syntax cf_dialect_rewritten(const cf_dialect *dialect)
{
    cf_syntax syntax = dialect->syntax;

    if (dialect->backslash && syntax.quote == CF_NO_MARK)
        syntax.quote = syntax.delimiter == '"' ? '\'' : '"';
    return syntax;
}

static void put_cell(const rewrite *r, bool closed)
{
    cf_rewriter *at = r->at;
    uint8_t quote = (uint8_t)cf_dialect_rewritten(r->dialect).quote;
    bool null = at->null && at->cell.len == 2 && !memcmp(at->cell.data, "\\N", 2);

    at->quoted |= at->cell.len && at->cell.data[0] == quote;
    if (at->quoted)
        cf_buf_byte(r->out, quote);
    for (size_t i = 0; i < at->cell.len && (at->quoted || !null); i++) {
        if (at->quoted && at->cell.data[i] == quote)
            cf_buf_byte(r->out, quote);
        cf_buf_byte(r->out, at->cell.data[i]);
    }
    if (at->quoted && closed)
        cf_buf_byte(r->out, quote);
    at->cell.len = at->spaces = 0;
    at->quoted = false;
}

static void end_cell(const rewrite *r, uint8_t mark, uint8_t state)
{
    put_cell(r, true);
    cf_buf_byte(r->out, mark);
    r->at->state = state;
}

static void keep_spaces(cf_rewriter *at)
{
    for (; at->spaces; at->spaces--)
        cf_buf_byte(&at->cell, ' ');
}

/* Returns whether the byte after a backslash was one that it escapes. */
static bool take_escaped(const rewrite *r, uint8_t byte)
{
    const cf_syntax *syntax = &r->dialect->syntax;
    bool special =
        byte == (uint8_t)syntax->quote || byte == (uint8_t)syntax->delimiter || byte == '\n';

    r->at->escaping = false;
    r->at->null = byte == 'N';
    r->at->quoted |= special;
    cf_buf_byte(&r->at->cell, special ? byte : '\\');
    return special || byte == '\\';
}

static void take_text(const rewrite *r, uint8_t byte)
{
    cf_rewriter *at = r->at;

    if (r->dialect->gap && at->spaces >= r->dialect->gap)
        end_cell(r, '\t', BEFORE);
    if (byte == (uint8_t)r->dialect->syntax.quote && at->state != BARE && !at->spaces) {
        if (at->state == CLOSED)
            cf_buf_byte(&at->cell, byte);
        at->state = QUOTED;
        at->quoted = true;
    } else if (at->state == CLOSED) {
        end_cell(r, ' ', MALFORMED);
        cf_buf_byte(r->out, byte);
    } else {
        keep_spaces(at);
        at->state = BARE;
        at->escaping = byte == '\\' && r->dialect->backslash;
        if (!at->escaping)
            cf_buf_byte(&at->cell, byte);
    }
}

static void take(const rewrite *r, uint8_t byte)
{
    const cf_dialect *dialect = r->dialect;
    cf_rewriter *at = r->at;

    if (at->escaping && take_escaped(r, byte))
        return;
    if (at->state == QUOTED) {
        if (byte == (uint8_t)dialect->syntax.quote)
            at->state = CLOSED;
        else if (byte == '\\' && dialect->backslash)
            at->escaping = true;
        else
            cf_buf_byte(&at->cell, byte);
    } else if (byte == '\n' || byte == '\r' ||
               (byte == (uint8_t)dialect->syntax.delimiter && !dialect->gap)) {
        end_cell(r, byte, BEFORE);
    } else if (at->state == MALFORMED) {
        cf_buf_byte(r->out, byte);
    } else if (dialect->gap ? byte == ' ' || byte == '\t' : byte == ' ' && dialect->trim) {
        if (at->state != BEFORE)
            at->spaces += byte == '\t' ? dialect->gap : 1;
    } else {
        take_text(r, byte);
    }
}

int cf_dialect_rewrite(const cf_dialect *dialect, cf_rewriter *rewriter, cf_bytes text, bool last,
                       cf_buf *out)
{
    rewrite r = {dialect, rewriter, out};

    for (size_t i = 0; i < text.left; i++)
        take(&r, text.at[i]);
    if (last && rewriter->escaping)
        take_escaped(&r, 0);
    if (last || rewriter->cell.len > CF_RECORD_MAX)
        put_cell(&r, rewriter->state != QUOTED);
    if (last && out->len && out->data[out->len - 1] != '\n')
        cf_buf_byte(out, '\n');
    return out->failed || rewriter->cell.failed ? -ENOMEM : 0;
}
