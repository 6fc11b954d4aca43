// format/copy/binary.h: PostgreSQL's binary COPY format. A header comes first. Each row is a 16-bit
// count of fields, and each field a 32-bit size and its bytes. Both are big-endian, and -1 stands
// for the end and for NULL.
#pragma once

// The signature, no flags, and no extension.
#define BINARY_COPY_HEADER "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"
enum { BINARY_COPY_SIGNATURE_SIZE = 11, BINARY_COPY_HEADER_SIZE = sizeof BINARY_COPY_HEADER - 1 };
