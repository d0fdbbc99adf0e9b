/* The numbers that Arrow's IPC format fixes: magic bytes, union tags and the fields of tables.
 *
 *     stream   message... 0xffffffff 0
 *     message  0xffffffff, int32 size, a Message flatbuffer of that size, the body
 *     file     "ARROW1\0\0", a stream, a Footer flatbuffer, its int32 size, "ARROW1" */
#ifndef CF_ARROW_IPC_FORMAT_H
#define CF_ARROW_IPC_FORMAT_H

#define CF_IPC_MAGIC "ARROW1"
#define CF_IPC_MAGIC_BYTES 6
#define CF_IPC_CONTINUATION (-1)

enum { CF_IPC_V4 = 3, CF_IPC_V5 };
enum { CF_IPC_SCHEMA = 1, CF_IPC_DICTIONARY, CF_IPC_BATCH };
enum { CF_IPC_LZ4, CF_IPC_ZSTD };

enum {
    CF_IPC_NULL = 1,
    CF_IPC_INT,
    CF_IPC_FLOAT,
    CF_IPC_BINARY,
    CF_IPC_UTF8,
    CF_IPC_BOOL,
    CF_IPC_DECIMAL,
    CF_IPC_DATE,
    CF_IPC_TIME,
    CF_IPC_TIMESTAMP,
    CF_IPC_INTERVAL,
    CF_IPC_LIST,
    CF_IPC_STRUCT,
    CF_IPC_UNION,
    CF_IPC_FIXED_BINARY,
    CF_IPC_FIXED_LIST,
    CF_IPC_MAP,
    CF_IPC_DURATION,
    CF_IPC_LARGE_BINARY,
    CF_IPC_LARGE_UTF8,
    CF_IPC_LARGE_LIST,
    CF_IPC_RUN_END,
    CF_IPC_BINARY_VIEW,
    CF_IPC_UTF8_VIEW,
    CF_IPC_LIST_VIEW,
    CF_IPC_LARGE_LIST_VIEW,
    CF_IPC_TYPES
};

enum {
    CF_IPC_MESSAGE_VERSION,
    CF_IPC_MESSAGE_KIND,
    CF_IPC_MESSAGE_HEADER,
    CF_IPC_MESSAGE_BODY,
    CF_IPC_MESSAGE_METADATA
};
enum { CF_IPC_PAIR_KEY, CF_IPC_PAIR_VALUE };
enum { CF_IPC_SCHEMA_ENDIANNESS, CF_IPC_SCHEMA_FIELDS, CF_IPC_SCHEMA_METADATA };
enum {
    CF_IPC_FIELD_NAME,
    CF_IPC_FIELD_NULLABLE,
    CF_IPC_FIELD_TAG,
    CF_IPC_FIELD_TYPE,
    CF_IPC_FIELD_ENCODING,
    CF_IPC_FIELD_CHILDREN,
    CF_IPC_FIELD_METADATA
};
enum { CF_IPC_ENCODING_ID, CF_IPC_ENCODING_INDEX };
enum {
    CF_IPC_BATCH_ROWS,
    CF_IPC_BATCH_NODES,
    CF_IPC_BATCH_BUFFERS,
    CF_IPC_BATCH_COMPRESSION,
    CF_IPC_BATCH_VARIADIC
};
enum { CF_IPC_DICTIONARY_ID, CF_IPC_DICTIONARY_DATA, CF_IPC_DICTIONARY_DELTA };
enum {
    CF_IPC_FOOTER_VERSION,
    CF_IPC_FOOTER_SCHEMA,
    CF_IPC_FOOTER_DICTIONARIES,
    CF_IPC_FOOTER_BATCHES
};

/* A node is {length, nulls} and a buffer {offset, length}, in int64s. */
#define CF_IPC_PAIR_BYTES 16
#endif
