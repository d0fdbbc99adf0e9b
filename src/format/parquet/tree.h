/* How columns map to Parquet's leaves and levels, for the reader and the writer alike.
 *
 * A leaf's pages hold entries: a repetition level, a definition level and, where the latter is the
 * leaf's greatest, a value. An entry starts a row of a node if its repetition level is at most the
 * node's `repeat` and its definition level at least the node's `exists`. */
#ifndef CF_PARQUET_TREE_H
#define CF_PARQUET_TREE_H
#include "codec/core/vector.h"
#include "src/format/parquet/format.h"

/* Nodes lie in an array, each followed by the subtrees of its type's children. */
typedef struct cf_parquet_node {
    cf_type type;
    uint8_t repeat;  /* how many lists it lies in */
    uint8_t exists;  /* the definition level from which it has a row */
    uint8_t defined; /* and from which that row is not null */
    uint32_t size;   /* nodes in its subtree */
    uint32_t leaf;   /* the first in its subtree, counted over the file */
    uint32_t leaves;

    /* Of a leaf: */
    cf_parquet_physical physical;
    uint32_t width; /* of a physical value, with a byte for a bool; 0 for a byte array */
    uint8_t scale;  /* the places of a second in the file; 0 for days */
} cf_parquet_node;

static inline const cf_parquet_node *cf_parquet_after(const cf_parquet_node *node)
{
    return node + node->size;
}

/* A child of the node, with its levels and nothing else. */
static inline cf_parquet_node cf_parquet_below(const cf_parquet_node *parent, bool required)
{
    bool list = parent->type.kind != CF_STRUCT;
    uint8_t exists = (uint8_t)(parent->defined + list);

    return (cf_parquet_node){.repeat = (uint8_t)(parent->repeat + list),
                             .exists = exists,
                             .defined = (uint8_t)(exists + !required)};
}

/* Not for CF_PQ_FIXED_BYTES, whose width is in the schema. */
static inline uint32_t cf_parquet_width(cf_parquet_physical physical)
{
    static const uint8_t widths[] = {1, 4, 8, 12, 4, 8, 0, 0};

    return widths[physical];
}

static inline unsigned cf_parquet_bits(uint32_t greatest)
{
    return greatest ? 32 - (unsigned)__builtin_clz(greatest) : 0;
}
#endif
