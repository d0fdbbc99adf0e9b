/* Picks elements out of S3's replies, in which no element holds another of its own name. */
#ifndef CF_S3_XML_H
#define CF_S3_XML_H
#include "codec/core/buf.h"

/* Gives what the next element of this name holds, and moves `in` past it. */
bool cf_xml_next(cf_bytes *in, const char *name, cf_bytes *inside);
/* Copies the text of the first such element, with its references replaced and a NUL after it.
 * Fails, leaving `out` empty, if there is none, or it is malformed or does not fit. */
bool cf_xml_text(cf_bytes in, const char *name, char *out, size_t room);
bool cf_xml_number(cf_bytes in, const char *name, uint64_t *out);
#endif
