#include "src/manifest/sql.h"

const char cf_content_tables[] =
    "CREATE TABLE piece(id INTEGER PRIMARY KEY AUTOINCREMENT, size INTEGER, hash INTEGER,"
    " base INTEGER, depth INTEGER, length INTEGER, bundle INTEGER, start INTEGER);"
    "CREATE TABLE bundle(id INTEGER PRIMARY KEY, file INTEGER, offset INTEGER, stored INTEGER,"
    " size INTEGER);"
    "CREATE TABLE loose(piece INTEGER PRIMARY KEY, weight INTEGER, bytes BLOB);"
    "CREATE TABLE recipe(id INTEGER PRIMARY KEY AUTOINCREMENT, hash INTEGER, pieces BLOB);"
    "CREATE TABLE hint(key INTEGER PRIMARY KEY, target INTEGER);";
