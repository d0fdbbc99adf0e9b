#include "src/manifest/tables.h"

#include <xxhash.h>

const char cf_catalog_tables[] =
    "CREATE TABLE dataset(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE,"
    " last_column INTEGER, uid BLOB);"
    "CREATE TABLE version(dataset INTEGER, number INTEGER, time INTEGER, op INTEGER,"
    " schema INTEGER, rows INTEGER, fragments INTEGER, sealed INTEGER, addresses INTEGER,"
    " tail_bytes INTEGER, rows_changed INTEGER, rewritten INTEGER, detail TEXT, uid BLOB,"
    " parent BLOB, action INTEGER, message TEXT, first INTEGER, earlier BLOB,"
    " PRIMARY KEY(dataset, number)) WITHOUT ROWID;"
    "CREATE TABLE vacuumed(dataset INTEGER, first INTEGER, last INTEGER, uid BLOB, time INTEGER,"
    " PRIMARY KEY(dataset, first)) WITHOUT ROWID;"
    "CREATE TABLE tag(dataset INTEGER, name TEXT, version INTEGER, PRIMARY KEY(dataset, name))"
    " WITHOUT ROWID;"
    "CREATE TABLE datafile(id INTEGER PRIMARY KEY, size INTEGER, hash BLOB, origin TEXT);"
    "CREATE TABLE schema(id INTEGER PRIMARY KEY AUTOINCREMENT, hash INTEGER, fields BLOB,"
    " base INTEGER);"
    "CREATE INDEX schema_hash ON schema(hash);";

/* `died` is 0 while an item lives. `hash` is the low 32 bits of the value's XXH3. */
#define ITEMS(table)                                                                               \
    "CREATE TABLE " table "(dataset INTEGER, col INTEGER, key, born INTEGER, died INTEGER,"        \
    " hash INTEGER, value BLOB, PRIMARY KEY(dataset, col, key, born))"
#define SMALL_ITEMS(table) ITEMS(table) " WITHOUT ROWID;"
/* A search of a table without rowids reads each value that it passes, whole. */
#define LARGE_ITEMS(table) ITEMS(table) ";"

const char cf_item_tables[] = SMALL_ITEMS("fragment") SMALL_ITEMS("chunk") LARGE_ITEMS("deletion")
    SMALL_ITEMS("sum") LARGE_ITEMS("segment") SMALL_ITEMS("property");

const char cf_content_tables[] =
    "CREATE TABLE tail(kind INTEGER, dataset INTEGER, col INTEGER, key BLOB, serial INTEGER,"
    " hash INTEGER, value BLOB, PRIMARY KEY(kind, dataset, col, key, serial)) WITHOUT ROWID;"
    "CREATE TABLE page(kind INTEGER, dataset INTEGER, col INTEGER, key BLOB, serial INTEGER,"
    " hash INTEGER, bytes BLOB, PRIMARY KEY(kind, dataset, col, key, serial));"
    "CREATE TABLE loose(piece INTEGER PRIMARY KEY, weight INTEGER, bytes BLOB);";

int64_t cf_item_hash(const void *value, size_t len)
{
    return (int32_t)XXH3_64bits(value, len);
}
