/* A stage's insides, for stage.c, stage_saved.c, stage_append.c and the sealing of the tail. */
#ifndef CF_TABLE_STAGED_H
#define CF_TABLE_STAGED_H
#include "src/table/layout/stored.h"
#include "src/table/write/page_writer.h"
#include "src/table/write/stage.h"

typedef struct cf_staged_column {
    cf_chunk_builder open; /* of the fragment being written */
    cf_buf chunks;         /* a sized chunk for each whole fragment; empty for one of nulls */
    cf_zones zones;
} cf_staged_column;

struct cf_stage {
    cf_store *store;
    uint32_t fragment_rows;
    cf_schema schema;
    cf_staged_column *columns; /* NULL until the schema is known */
    uint64_t rows;

    cf_batch held; /* the rows that fill no block yet */
    cf_page_writer *page_writer;
    uint32_t sent_rows, sent_blocks; /* of the fragment that `held` belongs to */

    cf_block_sizes open; /* the blocks that the page writer has written of its fragment */
    cf_buf grids;        /* sized runs for each whole fragment */
    uint64_t fragments;
    cf_buf files;        /* of cf_datafile *, in data/ */
    cf_buf worker_files; /* of uint64_t: ids in staging/ */
};

/* Gives an empty stage its columns; one that has them checks that these are the same. */
int cf_stage_shape(cf_stage *stage, const cf_schema *schema, cf_error *err);
/* Takes a batch's rows, and leaves the batch with any content. */
int cf_stage_add(cf_stage *stage, cf_batch *batch, cf_error *err);
/* Writes the held rows too, and ends the fragment and the file. */
int cf_stage_flush(cf_stage *stage, cf_error *err);
/* Adds a flushed stage's fragments to a table with an empty tail. Each of the stage's columns has
 * the id of one of the table's, and its type or no values. */
int cf_stage_attach(cf_stage *stage, cf_txn *txn, cf_error *err);

static inline size_t cf_stage_file_count(const cf_stage *stage)
{
    return stage->files.len / sizeof(cf_datafile *);
}

static inline cf_datafile **cf_stage_files(const cf_stage *stage)
{
    return (cf_datafile **)stage->files.data;
}

/* Takes a file, also on failure. */
int cf_stage_keep_file(cf_stage *stage, cf_datafile *file, cf_error *err);
#endif
