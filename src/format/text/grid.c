#include "src/format/text/grid.h"

#include <errno.h>
#include <string.h>

static char unescaped(char letter)
{
    switch (letter) {
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 't':
        return '\t';
    case '\\':
        return '\\';
    default:
        return 0;
    }
}

static cf_cell undo_backslashes(cf_cell cell, char *room)
{
    size_t len = 0;

    if (cell.len == 2 && memcmp(cell.text, "\\N", 2) == 0)
        return (cf_cell){.text = cell.text, .null = true};
    if (!memchr(cell.text, '\\', cell.len))
        return cell;
    for (size_t i = 0; i < cell.len; i++) {
        bool escape = cell.text[i] == '\\' && i + 1 < cell.len && unescaped(cell.text[i + 1]);
        room[len++] = escape ? unescaped(cell.text[++i]) : cell.text[i];
    }
    return (cf_cell){.text = room, .len = len};
}

static cf_cell undo_doubling(cf_cell cell, char quote, char *room)
{
    size_t len = 0;

    if (!memchr(cell.text, quote, cell.len))
        return cell;
    for (size_t i = 0; i < cell.len; i += 1 + (cell.text[i] == quote))
        room[len++] = cell.text[i];
    return (cf_cell){.text = room, .len = len, .quoted = true};
}

cf_cell cf_cell_decode(cf_cell cell, const cf_syntax *syntax, char *room)
{
    if (syntax->escapes == CF_BACKSLASHED)
        return undo_backslashes(cell, room);
    cell.null = cell.len == 0;
    if (cell.null || cell.text[0] != syntax->quote)
        return cell;
    cell = (cf_cell){.text = cell.text + 1, .len = cell.len - 2, .quoted = true};
    return syntax->escapes == CF_DOUBLED ? undo_doubling(cell, syntax->quote, room) : cell;
}

int cf_grid_cell(const cf_grid *grid, uint32_t row, size_t column, cf_buf *scratch, cf_cell *out)
{
    *out = cf_grid_raw(grid, row, column);
    if (cf_buf_reserve(scratch, out->len) < 0)
        return -ENOMEM;
    *out = cf_cell_decode(*out, &grid->syntax, (char *)scratch->data);
    return 0;
}

uint64_t cf_grid_line_ends(const cf_grid *grid, size_t from, size_t to)
{
    const uint8_t *text = grid->text.data;
    bool returns = grid->syntax.escapes == CF_DOUBLED;
    uint64_t count = 0;

    for (size_t i = from; i < to; i++)
        count += text[i] == '\n' || (returns && text[i] == '\r' && text[i + 1] != '\n');
    return count;
}

uint64_t cf_grid_line_at(const cf_grid *grid, size_t offset)
{
    return grid->line + cf_grid_line_ends(grid, 0, offset);
}

uint64_t cf_grid_line(const cf_grid *grid, uint32_t row, size_t column)
{
    if (grid->lines.len)
        return ((const uint64_t *)grid->lines.data)[row];
    const char *start = cf_grid_raw(grid, row, column).text;
    return cf_grid_line_at(grid, (size_t)(start - (const char *)grid->text.data));
}

void cf_grid_clear(cf_grid *grid)
{
    if (grid->text.cap > 4 * (size_t)CF_GRID_BYTES)
        cf_buf_free(&grid->text);
    cf_buf_clear(&grid->text);
    cf_buf_clear(&grid->ends);
    cf_buf_clear(&grid->rows);
    cf_buf_clear(&grid->lines);
    grid->last = false;
}

void cf_grid_swap(cf_grid *a, cf_grid *b)
{
    cf_grid held = *a;

    *a = *b;
    *b = held;
}

void cf_grid_free(cf_grid *grid)
{
    cf_buf_free(&grid->text);
    cf_buf_free(&grid->ends);
    cf_buf_free(&grid->rows);
    cf_buf_free(&grid->lines);
}
