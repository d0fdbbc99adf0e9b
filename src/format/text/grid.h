/* A run of rows as text, with the place of every cell: what each text format is cut into, and
 * what is then turned into vectors.
 *
 * Invariants: a zeroed grid is empty; the text is valid UTF-8, followed by CF_SLACK readable bytes;
 * one byte lies between a row's cells; a cell that starts with the quote ends with it. */
#ifndef CF_FORMAT_GRID_H
#define CF_FORMAT_GRID_H
#include "src/format/names.h"

/* A grid ends at CF_PAGE_ROWS rows, or sooner at one of these, which bound its batch too. */
#define CF_GRID_BYTES (8U << 20)
#define CF_GRID_CELLS (1U << 20)

typedef enum cf_escapes {
    CF_DOUBLED,     /* CSV: a quote inside quotes is written twice */
    CF_BACKSLASHED, /* column files */
    CF_VERBATIM     /* from JSON: strings lie between quotes, unescaped; the rest is bare */
} cf_escapes;

/* Neither a delimiter nor a quote can be a line end, so this stands for none. */
#define CF_NO_MARK '\n'

typedef struct cf_syntax {
    cf_escapes escapes;
    char delimiter, quote;
} cf_syntax;

typedef struct cf_grid_row {
    uint32_t start; /* in the text */
    uint32_t first; /* in `ends` */
    uint32_t width; /* the cells beyond are null */
} cf_grid_row;

typedef struct cf_grid {
    cf_syntax syntax;
    cf_buf text;
    cf_buf ends;   /* uint32_t: where each cell ends in the text */
    cf_buf rows;   /* cf_grid_row */
    cf_buf lines;  /* uint64_t for each row, if the text is not the file's own */
    uint64_t line; /* where the text starts, from 1 */
    bool last;
} cf_grid;

typedef struct cf_cell {
    const char *text;
    size_t len;
    bool quoted, null;
} cf_cell;

static inline uint32_t cf_grid_count(const cf_grid *grid)
{
    return (uint32_t)(grid->rows.len / sizeof(cf_grid_row));
}

static inline const cf_grid_row *cf_grid_row_at(const cf_grid *grid, uint32_t row)
{
    return (const cf_grid_row *)grid->rows.data + row;
}

/* A cell as it was written. One that its row lacks is null. */
static inline cf_cell cf_grid_raw(const cf_grid *grid, uint32_t row, size_t column)
{
    const cf_grid_row *at = cf_grid_row_at(grid, row);
    const uint32_t *ends = (const uint32_t *)grid->ends.data + at->first;
    const char *text = (const char *)grid->text.data;

    if (column >= at->width)
        return (cf_cell){.text = text + at->start, .null = true};
    uint32_t start = column ? ends[column - 1] + 1 : at->start;
    return (cf_cell){.text = text + start, .len = ends[column] - start};
}

/* Takes the quotes and escapes off a raw cell. If that changes the text, the result is put in
 * `room`, which holds cell.len bytes. */
cf_cell cf_cell_decode(cf_cell cell, const cf_syntax *syntax, char *room);
/* A decoded cell, which may lie in `scratch`. Returns 0 or -ENOMEM. */
int cf_grid_cell(const cf_grid *grid, uint32_t row, size_t column, cf_buf *scratch, cf_cell *out);

/* The line that a place in the text is on, and that a cell starts on. */
uint64_t cf_grid_line_at(const cf_grid *grid, size_t offset);
uint64_t cf_grid_line(const cf_grid *grid, uint32_t row, size_t column);
/* The lines that end in a range of the text. The byte after it must be readable. */
uint64_t cf_grid_line_ends(const cf_grid *grid, size_t from, size_t to);

/* Keeps the memory, unless a huge record took it. */
void cf_grid_clear(cf_grid *grid);
void cf_grid_swap(cf_grid *a, cf_grid *b);
void cf_grid_free(cf_grid *grid);

/* A file as a series of grids. Implementations embed this as their first member. */
typedef struct cf_records {
    cf_syntax syntax;
    cf_names names;  /* of the columns met so far, as the file gives them */
    bool open_ended; /* later rows may add names */
    /* Refills the grid, perhaps with no rows. Not called again once a grid was the last. */
    int (*next)(struct cf_records *records, cf_grid *grid, cf_error *err);
    int (*rewind)(struct cf_records *records, cf_error *err);
    /* Says what was guessed and skipped, once all was read. */
    void (*report)(const struct cf_records *records, cf_buf *report);
    void (*close)(struct cf_records *records);
} cf_records;
#endif
