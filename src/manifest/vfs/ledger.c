/* The ledger is the content of the store's file `lock`, as 64-bit numbers: the newest generation
 * that was synced, the checksum of page 1, and then the generation of each page from 1. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/manifest/vfs/file.h"

enum { DURABLE, FIRST_CHECKSUM, FIRST_PAGE };

static int ledger_of(cf_vfs_file *file)
{
    if (file->ledger < 0)
        file->ledger = openat(file->folder, "lock",
                              (file->read_only ? O_RDONLY : O_RDWR) | O_CLOEXEC | O_NOFOLLOW);
    return file->ledger;
}

void cf_ledger_close(cf_vfs_file *file)
{
    cf_io_close(file->ledger);
    file->ledger = -1;
}

static uint64_t slot_of(uint32_t page)
{
    return FIRST_PAGE + (uint64_t)page - 1;
}

static uint64_t get(cf_vfs_file *file, uint64_t slot)
{
    uint64_t value = 0;
    size_t got = 0;

    cf_io_read_at(ledger_of(file), slot * sizeof value, &value, sizeof value, &got);
    return got == sizeof value ? value : 0;
}

static void put(cf_vfs_file *file, uint64_t slot, const uint64_t *values, size_t count)
{
    cf_io_write_at(ledger_of(file), slot * sizeof *values, values, count * sizeof *values);
}

/* Entries that came back after a power cut would speak against sound pages, hence the sync. */
static bool cut(cf_vfs_file *file, uint64_t slots)
{
    off_t size = (off_t)(slots * sizeof(uint64_t));
    struct stat status;

    return fstat(ledger_of(file), &status) == 0 &&
           (status.st_size <= size ||
            (ftruncate(file->ledger, size) == 0 && cf_io_sync(file->ledger) == 0));
}

cf_trailer cf_ledger_first_page(const cf_vfs_file *file)
{
    uint8_t page[CF_MANIFEST_PAGE_BYTES];

    if (cf_vfs_read(file->database, page, sizeof page, 0) != SQLITE_OK ||
        !cf_trailer_checksum_holds(page) || cf_trailer_format(page) < 2)
        return (cf_trailer){0};
    return cf_trailer_read(page);
}

static bool belongs(cf_vfs_file *file)
{
    cf_trailer first = cf_ledger_first_page(file);

    return first.generation && get(file, FIRST_PAGE) == first.generation &&
           get(file, FIRST_CHECKSUM) == first.checksum;
}

bool cf_ledger_knows_newer(cf_vfs_file *file, uint32_t number, uint64_t generation)
{
    uint64_t known = get(file, slot_of(number));

    return generation < known && known <= file->generation && belongs(file);
}

void cf_ledger_note(cf_vfs_file *file, cf_trailer page)
{
    if (!file->ledger_judged && !belongs(file) && !cut(file, FIRST_CHECKSUM))
        return;
    file->ledger_judged = true;
    if (page.number == 1)
        put(file, FIRST_CHECKSUM, (const uint64_t[]){page.checksum, page.generation}, 2);
    else
        put(file, slot_of(page.number), &page.generation, 1);
}

void cf_ledger_truncate(cf_vfs_file *file, uint32_t pages)
{
    if (!cut(file, slot_of(pages + 1)))
        put(file, FIRST_PAGE, &(uint64_t){0}, 1);
}

uint64_t cf_ledger_durable(cf_vfs_file *file)
{
    return get(file, FIRST_PAGE) == 0 || belongs(file) ? get(file, DURABLE) : 0;
}

void cf_ledger_note_durable(cf_vfs_file *file)
{
    if (get(file, DURABLE) != file->generation)
        put(file, DURABLE, &file->generation, 1);
    cf_ledger_close(file);
}
