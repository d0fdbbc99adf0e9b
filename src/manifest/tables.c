#include "src/manifest/tables.h"

const char cf_catalog_tables[] =
    "CREATE TABLE dataset(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE,"
    " last_column INTEGER);"
    "CREATE TABLE version(dataset INTEGER, number INTEGER, time INTEGER, op INTEGER,"
    " schema INTEGER, rows INTEGER, fragments INTEGER, sealed INTEGER, addresses INTEGER,"
    " tail_bytes INTEGER, rows_changed INTEGER, rewritten INTEGER, detail TEXT,"
    " PRIMARY KEY(dataset, number)) WITHOUT ROWID;"
    "CREATE TABLE schema(id INTEGER PRIMARY KEY AUTOINCREMENT, hash INTEGER, fields BLOB);"
    "CREATE INDEX schema_hash ON schema(hash);";

/* `died` is 0 while an item lives. `hash` is the low 32 bits of the value's XXH3. */
#define ITEMS(table)                                                                               \
    "CREATE TABLE " table "(dataset INTEGER, col INTEGER, key, born INTEGER, died INTEGER,"        \
    " hash INTEGER, value BLOB, PRIMARY KEY(dataset, col, key, born))"
#define SMALL_ITEMS(table) ITEMS(table) " WITHOUT ROWID;"
/* A search of a table without rowids reads each value that it passes, whole. */
#define LARGE_ITEMS(table) ITEMS(table) ";"

const char cf_item_tables[] = SMALL_ITEMS("fragment") SMALL_ITEMS("chunk") LARGE_ITEMS("deletion")
    SMALL_ITEMS("sum") SMALL_ITEMS("tail") LARGE_ITEMS("segment") SMALL_ITEMS("entry");
