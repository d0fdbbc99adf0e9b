/* A note is a run of blocks, each a `block` and then zstd's frame of a code for each line. */
#include "fs/compat/spelling.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>
#include <zstd.h>

#include "fs/file/transfer.h"
#include "src/base/io.h"

#define CHUNK_BYTES (1U << 20)

enum {
    SAME = '=',
    TRIMMED = '0', /* of the zeros that end a fraction, as awk and Python print numbers */
    LITERAL = '"'  /* the line follows, with its newline */
};

typedef struct block {
    uint64_t len, hash; /* of the stored text that it covers */
    uint64_t codes, packed;
} block;

/* Reads a source in pieces that end where lines do. */
typedef struct lines {
    cf_request *request;
    cf_pread_fn read;
    void *source;
    uint64_t offset;
    cf_buf held;
    size_t given; /* bytes of `held` */
} lines;

/* The piece is empty at the end. */
static int next_piece(lines *in, cf_bytes *piece)
{
    cf_buf *held = &in->held;
    const uint8_t *last = NULL;
    size_t got = CHUNK_BYTES;

    held->len -= in->given;
    if (in->given)
        memmove(held->data, held->data + in->given, held->len);
    while (!last && got == CHUNK_BYTES) {
        int rc = cf_check(&in->request->err, cf_buf_reserve(held, CHUNK_BYTES));
        if (rc < 0 || (rc = in->read(in->request, in->source, in->offset, held->data + held->len,
                                     CHUNK_BYTES, &got)) < 0)
            return rc;
        last = memrchr(held->data + held->len, '\n', got);
        held->len += got;
        in->offset += got;
    }
    in->given = last ? (size_t)(last - held->data) + 1 : held->len;
    *piece = cf_bytes_of(held->data, in->given);
    return 0;
}

/* Without its ending. */
static cf_bytes take_line(cf_bytes *text)
{
    const uint8_t *end = memchr(text->at, '\n', text->left);
    cf_bytes line = cf_bytes_of(text->at, end ? (size_t)(end - text->at) : text->left);

    text->at += line.left + (end != NULL);
    text->left -= line.left + (end != NULL);
    line.left -= end && line.left && end[-1] == '\r';
    return line;
}

static cf_bytes spell(cf_bytes stored, uint8_t code)
{
    if (code != TRIMMED || !memchr(stored.at, '.', stored.left))
        return stored;
    while (stored.at[stored.left - 1] == '0')
        stored.left--;
    stored.left -= stored.at[stored.left - 1] == '.';
    return stored;
}

static bool equal(cf_bytes a, cf_bytes b)
{
    return a.left == b.left && memcmp(a.at, b.at, a.left) == 0;
}

/* Prefers the code of the line before, which packs best. */
static void encode_line(cf_bytes stored, cf_bytes written, uint8_t *usual, cf_buf *codes)
{
    uint8_t other = *usual == SAME ? TRIMMED : SAME;

    if (equal(spell(stored, *usual), written)) {
        cf_buf_byte(codes, *usual);
    } else if (equal(spell(stored, other), written)) {
        cf_buf_byte(codes, *usual = other);
    } else {
        cf_buf_byte(codes, LITERAL);
        cf_buf_add(codes, written.at, written.left);
        cf_buf_byte(codes, '\n');
    }
}

static int add_block(cf_bytes stored, const cf_buf *codes, cf_buf *note)
{
    size_t room = ZSTD_compressBound(codes->len);
    block head = {stored.left, XXH3_64bits(stored.at, stored.left), codes->len, 0};

    if (codes->failed || cf_buf_reserve(note, sizeof head + room) < 0)
        return -ENOMEM;
    head.packed =
        ZSTD_compress(note->data + note->len + sizeof head, room, codes->data, codes->len, 1);
    if (ZSTD_isError(head.packed))
        return -ENOMEM;
    memcpy(note->data + note->len, &head, sizeof head);
    note->len += sizeof head + head.packed;
    return 0;
}

/* Rows beside files may outnumber the lines, and are then as they are stored. */
static int encode_piece(cf_bytes stored, lines *written, cf_bytes *rest, cf_buf *codes)
{
    uint8_t usual = SAME;

    cf_buf_clear(codes);
    while (stored.left) {
        int rc = rest->left ? 0 : next_piece(written, rest);
        if (rc < 0 || !rest->left)
            return rc;
        cf_bytes line = take_line(&stored);
        encode_line(line, take_line(rest), &usual, codes);
    }
    return 0;
}

static int encode(cf_request *request, cf_render *render, cf_spool *spool, int fd)
{
    lines stored = {request, cf_pread_render, .source = render};
    lines written = {request, cf_pread_spool, .source = spool};
    cf_bytes piece, rest = {0};
    cf_buf codes = {0}, note = {0};
    int rc;

    while ((rc = next_piece(&stored, &piece)) == 0 && piece.left) {
        cf_buf_clear(&note);
        if ((rc = encode_piece(piece, &written, &rest, &codes)) < 0 ||
            (rc = cf_check(&request->err, add_block(piece, &codes, &note))) < 0 ||
            (rc = cf_check(&request->err, cf_io_write(fd, note.data, note.len))) < 0)
            break;
    }
    cf_buf_free(&stored.held);
    cf_buf_free(&written.held);
    cf_buf_free(&codes);
    cf_buf_free(&note);
    return rc;
}

/* Returns 1 if the spool is other than the rendered text, 0, or -errno. UTF-16, whose lines cannot
 * be told here, passes for the same. */
static int differs(cf_request *request, cf_render *render, cf_spool *spool)
{
    lines stored = {request, cf_pread_render, .source = render};
    lines written = {request, cf_pread_spool, .source = spool};
    cf_bytes a, b;
    int rc;

    for (bool first = true;; first = false) {
        if ((rc = next_piece(&stored, &a)) < 0 || (rc = next_piece(&written, &b)) < 0 || !b.left ||
            (first && b.at[0] >= 0xFE) || (rc = !equal(a, b)))
            break;
    }
    cf_buf_free(&stored.held);
    cf_buf_free(&written.held);
    return rc;
}

typedef struct subject {
    char name[16];
} subject;

/* No scratch file has a slash in its name. */
static subject subject_of(uint32_t column)
{
    subject about;

    snprintf(about.name, sizeof about.name, "/%" PRIu32, column);
    return about;
}

int cf_spelling_keep(const cf_scratch_store *scratch, uint32_t column, cf_render *stored,
                     cf_spool *written)
{
    int rc = differs(scratch->request, stored, written);
    int fd = rc <= 0 ? -1 : (rc = cf_scratch_note_open(scratch, subject_of(column).name, true));

    if (fd >= 0 && (rc = encode(scratch->request, stored, written, fd)) < 0)
        cf_spelling_forget(scratch, column);
    cf_io_close(CF_MAX(fd, -1));
    return rc;
}

bool cf_spelling_forget(const cf_scratch_store *scratch, uint32_t column)
{
    return cf_scratch_note_remove(scratch, subject_of(column).name);
}

static void decode_lines(cf_bytes stored, cf_bytes codes, cf_buf *out)
{
    while (stored.left) {
        uint8_t code = cf_bytes_byte(&codes);
        cf_bytes line = spell(take_line(&stored), code);
        if (code == LITERAL)
            line = take_line(&codes);
        cf_buf_add(out, line.at, line.left);
        cf_buf_byte(out, '\n');
    }
}

/* Replaces `out` with a piece as it was written. The piece may have grown by appends. Returns 1, 0
 * if the block is not about this text, or -errno. */
static int decode_piece(int fd, uint64_t *offset, cf_bytes stored, cf_buf *out)
{
    cf_buf packed = {0}, codes = {0};
    block head = {0};
    size_t got;

    int rc = cf_io_read_at(fd, *offset, &head, sizeof head, &got);
    if (rc < 0 ||
        (got ? head.len > stored.left || head.codes > CF_RECORD_MAX ||
                   head.packed > CF_RECORD_MAX || XXH3_64bits(stored.at, head.len) != head.hash
             : *offset == 0))
        return rc;
    if ((rc = cf_buf_reserve(&packed, head.packed + 1)) == 0 &&
        (rc = cf_buf_reserve(&codes, head.codes + 1)) == 0 &&
        (rc = cf_io_read_at(fd, *offset + got, packed.data, head.packed, &packed.len)) == 0)
        rc = ZSTD_decompress(codes.data, head.codes, packed.data, packed.len) == head.codes;
    *offset += got + packed.len;
    cf_buf_clear(out);
    if (rc == 1)
        decode_lines(stored, cf_bytes_of(codes.data, head.codes), out);
    cf_buf_free(&packed);
    cf_buf_free(&codes);
    return out->failed ? -ENOMEM : rc;
}

/* Returns as decode_piece does. */
static int decode(cf_request *request, cf_render *render, int fd, cf_spool *out)
{
    lines stored = {request, cf_pread_render, .source = render};
    uint64_t offset = 0;
    cf_buf text = {0};
    cf_bytes piece = {0};
    int rc;

    while ((rc = next_piece(&stored, &piece)) == 0 && piece.left)
        if ((rc = cf_check(&request->err, decode_piece(fd, &offset, piece, &text))) <= 0 ||
            (rc = cf_spool_write(out, cf_spool_size(out), text.data, text.len, &request->err)) < 0)
            break;
    cf_buf_free(&stored.held);
    cf_buf_free(&text);
    return rc < 0 ? rc : !piece.left;
}

int cf_spelling_recall(const cf_scratch_store *scratch, uint32_t column, cf_render *stored,
                       cf_spool **out)
{
    cf_request *request = scratch->request;
    int fd = cf_scratch_note_open(scratch, subject_of(column).name, false);

    *out = NULL;
    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    int rc = cf_spool_new(cf_store_folder(request->fs->store, CF_FOLDER_TMP), out, &request->err);
    if (rc < 0 || (rc = decode(request, stored, fd, *out)) <= 0) {
        cf_spool_free(*out);
        *out = NULL;
    }
    cf_io_close(fd);
    return CF_MIN(rc, 0);
}
