/* How a fragment is cut into blocks: varint pairs of a count of blocks and their rows. */
#include <errno.h>
#include <stdlib.h>

#include "src/table/layout/stored.h"

static void end_run(cf_block_sizes *grid)
{
    if (grid->run_blocks == 0)
        return;
    cf_buf_varint(&grid->runs, grid->run_blocks);
    cf_buf_varint(&grid->runs, grid->run_rows);
    grid->run_blocks = 0;
}

void cf_block_sizes_add(cf_block_sizes *grid, uint32_t rows)
{
    if (rows != grid->run_rows)
        end_run(grid);
    grid->run_rows = rows;
    grid->run_blocks++;
    grid->rows += rows;
    grid->blocks++;
}

int cf_block_sizes_finish(cf_block_sizes *grid)
{
    end_run(grid);
    return grid->runs.failed ? -ENOMEM : 0;
}

void cf_block_sizes_clear(cf_block_sizes *grid)
{
    cf_buf_clear(&grid->runs);
    *grid = (cf_block_sizes){.runs = grid->runs};
}

/* Gives the rows, and the blocks in *count. Fills `blocks` unless it is NULL. 0 means damage. */
static uint32_t walk_runs(cf_bytes runs, cf_block *blocks, uint32_t *count)
{
    uint64_t rows = 0;

    for (*count = 0; runs.left;) {
        uint32_t repeat = (uint32_t)cf_bytes_bounded(&runs, CF_FRAGMENT_ROWS_MAX / CF_PAGE_ROWS);
        uint32_t size = (uint32_t)cf_bytes_bounded(&runs, CF_PAGE_ROWS);
        if (runs.failed || size == 0 || rows + (uint64_t)repeat * size > CF_FRAGMENT_ROWS_MAX)
            return 0;
        for (uint32_t i = 0; blocks && i < repeat; i++)
            blocks[*count + i] = (cf_block){(uint32_t)rows + i * size, size, size};
        *count += repeat;
        rows += (uint64_t)repeat * size;
    }
    return (uint32_t)rows;
}

uint32_t cf_block_sizes_rows(cf_bytes runs)
{
    uint32_t blocks;

    return walk_runs(runs, NULL, &blocks);
}

int cf_block_sizes_parse(cf_bytes runs, cf_fragment *out)
{
    uint32_t count;

    if (walk_runs(runs, NULL, &count) == 0)
        return -EBADMSG;
    cf_block *blocks = realloc(out->blocks, count * sizeof *blocks);
    if (!blocks)
        return -ENOMEM;
    free(out->deleted);
    out->deleted = NULL;
    out->blocks = blocks;
    out->rows = out->live = walk_runs(runs, blocks, &out->block_count);
    return 0;
}
