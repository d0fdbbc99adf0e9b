/* Pages on their way to and from the database and its log. */
#include <endian.h>
#include <string.h>

#include "src/manifest/vfs/file.h"

#define PAGE_BYTES CF_MANIFEST_PAGE_BYTES
/* Places in a frame's header. */
#define FRAME_PAGE 0
#define FRAME_COMMIT 4
#define FRAME_SALT 8
#define GATHERED_BYTES (32U << 10)

static const char damaged[] = "a page of manifest.db is damaged";
static const char misplaced[] = "a page of manifest.db is damaged: it belongs in another place";
static const char reverted[] =
    "a page of manifest.db is damaged: it is of another time than the rest";
static const char log_is_older[] =
    "manifest.db-wal is older than manifest.db, or damaged; if an earlier backup left it in this "
    "copy, remove it";
static const char log_is_newer[] = "manifest.db is older than the start of manifest.db-wal, as in "
                                   "a copy of a store that was being "
                                   "written; copy it again with `colfs copy`";
static const char log_is_damaged[] =
    "manifest.db-wal is damaged, and versions that were synced are lost from there on; to go on "
    "without them, remove the store's file `lock`";

static uint32_t field(const uint8_t *frame, size_t at)
{
    uint32_t value;

    memcpy(&value, frame + at, sizeof value);
    return be32toh(value);
}

static bool is_sound(const uint8_t *page)
{
    return cf_trailer_checksum_holds(page) || cf_trailer_is_blank(page);
}

/* 0 unless the frame is whole, and has the trailer of format 2. */
static uint64_t generation_of_frame(const uint8_t *frame)
{
    const uint8_t *page = frame + CF_FRAME_HEADER_BYTES;
    cf_trailer trailer = cf_trailer_read(page);
    bool whole = cf_trailer_checksum_holds(page) && trailer.number == field(frame, FRAME_PAGE);

    return whole ? trailer.generation : 0;
}

void cf_vfs_survey_log(cf_vfs_file *file)
{
    uint64_t base = cf_ledger_first_page(file).generation;
    uint8_t frame[CF_FRAME_BYTES];
    int log = cf_vfs_log(file);

    if (file->log_judged)
        return;
    file->begun = file->committed = 0;
    for (int64_t i = 0; log >= 0; i++) {
        if (cf_vfs_read(log, frame, sizeof frame, CF_LOG_HEADER_BYTES + i * CF_FRAME_BYTES))
            break;
        uint64_t generation = generation_of_frame(frame);
        /* More than a commit for each frame would be the bytes of a page of format 1. */
        if (generation > base + (uint64_t)i + 1)
            continue;
        file->begun = CF_MAX(file->begun, generation);
        if (field(frame, FRAME_COMMIT))
            file->committed = CF_MAX(file->committed, generation);
    }
}

/* Whether the log and the database go together. The reader's lock keeps the log from starting
 * again, and the database from passing the reader. */
static const char *judge_log(cf_vfs_file *file, bool first_page_in_log)
{
    uint64_t base = first_page_in_log ? cf_ledger_first_page(file).generation : 0;
    uint8_t frame[CF_FRAME_BYTES];

    if (base > file->generation)
        return log_is_older;
    if (base && cf_vfs_read(file->log, frame, sizeof frame, CF_LOG_HEADER_BYTES) == SQLITE_OK &&
        generation_of_frame(frame) > base + 1 && generation_of_frame(frame) <= file->generation)
        return log_is_newer;
    if (file->format >= 2 && file->begun > file->generation &&
        cf_ledger_durable(file) > file->generation)
        return log_is_damaged;
    file->dropped_commits = file->format >= 2 && file->committed > file->generation;
    file->log_judged = true;
    return NULL;
}

static const char *take_first_page(cf_vfs_file *file, const uint8_t *page, bool in_log)
{
    file->format = cf_trailer_format(page);
    file->generation = file->format >= 2 ? cf_trailer_read(page).generation : 0;
    return file->has_log && !file->log_judged ? judge_log(file, in_log) : NULL;
}

static const char *fault_of(cf_vfs_file *file, const uint8_t *page, uint32_t number, bool in_log)
{
    const char *fault = NULL;
    cf_trailer trailer = cf_trailer_read(page);

    /* A checkpoint reads commits that the connection itself has yet to see. */
    if (number == 1 && !file->checkpointing && (file->salvage || is_sound(page)))
        fault = take_first_page(file, page, in_log);
    if (fault || !is_sound(page))
        return fault ? fault : damaged;
    if (file->format != 2)
        return NULL;
    if (trailer.number != number && !cf_trailer_is_blank(page))
        return misplaced;
    if (in_log || number == 1 || !file->has_log)
        return NULL;
    if (trailer.generation > file->generation ||
        cf_ledger_knows_newer(file, number, trailer.generation))
        return trailer.generation ? reverted : damaged;
    return NULL;
}

static int check(cf_vfs_file *file, int result, const uint8_t *page, uint32_t number, bool in_log)
{
    if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ)
        return result;
    const char *fault = fault_of(file, page, number, in_log);
    return fault && !file->salvage ? cf_vfs_damage(fault) : result;
}

/* SQLite reads a whole page, the start of one that holds a long value, or a part of the header. */
int cf_vfs_read_database(cf_vfs_file *file, void *buf, int len, int64_t offset)
{
    uint32_t number = (uint32_t)(offset / PAGE_BYTES + 1);
    uint8_t page[PAGE_BYTES];

    if (len > PAGE_BYTES || offset % PAGE_BYTES != 0 || (offset == 0 && len < PAGE_BYTES))
        return cf_vfs_read(file->database, buf, (size_t)len, offset);
    int result = cf_vfs_read(file->database, page, sizeof page, offset);
    memcpy(buf, page, (size_t)len);
    return check(file, result, page, number, false);
}

int cf_vfs_write_database(cf_vfs_file *file, const void *buf, int len, int64_t offset)
{
    uint32_t number = (uint32_t)(offset / PAGE_BYTES + 1);
    uint8_t page[PAGE_BYTES];

    if (len == PAGE_BYTES && !file->has_log) {
        memcpy(page, buf, sizeof page);
        cf_trailer_write(page, number, 1);
        buf = page;
    } else if (len == PAGE_BYTES && file->format == 2) {
        cf_ledger_note(file, cf_trailer_read(buf));
    }
    return cf_vfs_write(file->database, buf, (size_t)len, offset);
}

static int flush_frames(cf_vfs_file *file)
{
    int result = cf_vfs_write(file->log, file->frames.data, file->frames.len, file->frames_at);

    if (result == SQLITE_OK)
        cf_buf_clear(&file->frames);
    return result;
}

/* Recovery reads whole frames. One that a power cut tore may differ only in its trailer, which the
 * log's sums cannot see. A wrong salt makes recovery stop there, as for any torn frame. */
int cf_vfs_read_log(cf_vfs_file *file, void *buf, int len, int64_t offset)
{
    uint8_t frame[CF_FRAME_BYTES], *bytes = buf;
    int log = cf_vfs_log(file);

    if (log < 0)
        return cf_vfs_fail(SQLITE_IOERR_READ, -log);
    int result = flush_frames(file);
    if (result != SQLITE_OK)
        return result;
    file->frame_read = len == CF_FRAME_BYTES ? offset : 0;
    if (len == PAGE_BYTES) {
        result = cf_vfs_read(log, frame, sizeof frame, offset - CF_FRAME_HEADER_BYTES);
        memcpy(buf, frame + CF_FRAME_HEADER_BYTES, PAGE_BYTES);
        return check(file, result, buf, field(frame, FRAME_PAGE), true);
    }
    result = cf_vfs_read(log, buf, (size_t)len, offset);
    if (result == SQLITE_OK && len == CF_FRAME_BYTES && !file->salvage &&
        !is_sound(bytes + CF_FRAME_HEADER_BYTES))
        bytes[FRAME_SALT] ^= 1;
    return result;
}

static int gather_header(cf_vfs_file *file, const void *header, int64_t offset)
{
    cf_buf *frames = &file->frames;
    bool goes_on = file->frames_at + (int64_t)frames->len == offset && frames->len < GATHERED_BYTES;
    int result = goes_on ? SQLITE_OK : flush_frames(file);

    if (result != SQLITE_OK)
        return result;
    if (frames->len == 0)
        file->frames_at = offset;
    if (cf_buf_reserve(frames, CF_FRAME_BYTES) < 0)
        return SQLITE_IOERR_NOMEM;
    cf_buf_add(frames, header, CF_FRAME_HEADER_BYTES);
    return SQLITE_OK;
}

static int gather_page(cf_vfs_file *file, const void *page)
{
    uint8_t *frame = file->frames.data + file->frames.len - CF_FRAME_HEADER_BYTES;

    cf_buf_add(&file->frames, page, PAGE_BYTES);
    cf_trailer_write(frame + CF_FRAME_HEADER_BYTES, field(frame, FRAME_PAGE), file->generation + 1);
    if (!field(frame, FRAME_COMMIT))
        return SQLITE_OK;
    int result = flush_frames(file);
    /* A commit that failed must not be written after all. If it fails later, its rollback reads the
     * first page again. */
    cf_buf_clear(&file->frames);
    if (result == SQLITE_OK) {
        file->generation++;
        file->format = 2;
    }
    return result;
}

static int replace_page(cf_vfs_file *file, const void *page, int64_t offset)
{
    uint8_t frame[CF_FRAME_BYTES], *own = frame + CF_FRAME_HEADER_BYTES;
    int result =
        cf_vfs_read(file->log, frame, CF_FRAME_HEADER_BYTES, offset - CF_FRAME_HEADER_BYTES);

    memcpy(own, page, PAGE_BYTES);
    cf_trailer_write(own, field(frame, FRAME_PAGE), file->generation + 1);
    return result == SQLITE_OK ? cf_vfs_write(file->log, own, PAGE_BYTES, offset) : result;
}

/* SQLite appends a frame as its header and then its page, and these are gathered into one write for
 * each commit. It writes a page alone to replace one of the same transaction, and a header alone,
 * having just read its frame, to mend the sums afterwards. */
int cf_vfs_write_log(cf_vfs_file *file, const void *buf, int len, int64_t offset)
{
    bool mends = file->frame_read == offset;

    file->frame_read = 0;
    if (len == CF_FRAME_HEADER_BYTES && !mends)
        return gather_header(file, buf, offset);
    if (len == PAGE_BYTES && file->frames.len % CF_FRAME_BYTES == CF_FRAME_HEADER_BYTES)
        return gather_page(file, buf);
    int result = flush_frames(file);
    if (result != SQLITE_OK)
        return result;
    return len == PAGE_BYTES ? replace_page(file, buf, offset)
                             : cf_vfs_write(file->log, buf, (size_t)len, offset);
}
