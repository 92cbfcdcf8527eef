/* Protobuf's wire format, read with every length checked. */

#ifndef ACL_FORMATS_ONNX_WIRE_H
#define ACL_FORMATS_ONNX_WIRE_H

#include "base/os/file.h"

typedef enum acl_wire_kind {
    ACL_WIRE_VARINT = 0,
    ACL_WIRE_FIXED64 = 1,
    ACL_WIRE_BYTES = 2,
    ACL_WIRE_FIXED32 = 5,
} acl_wire_kind;

/* The first fault in a file. Once there is one, nothing more is read. */
typedef struct acl_wire_fault {
    const unsigned char *at;  /* NULL while there is none */
    const unsigned char *end; /* if a field ran past the end of its message, that end */
} acl_wire_fault;

/* What is left of one message. */
typedef struct acl_wire {
    acl_bytes rest;
    acl_wire_fault *fault;
} acl_wire;

typedef struct acl_wire_field {
    uint64_t number;
    acl_wire_kind kind;
    uint64_t value;  /* of a field that is one number */
    acl_bytes bytes; /* all that follows the tag and the length */
    acl_wire_fault *fault;
} acl_wire_field;

/* False at the end of the message, and at a fault. */
bool acl_wire_next(acl_wire *wire, acl_wire_field *field);

/* A field of another kind is a fault, and reads as zero or as empty. */
int64_t acl_wire_int(const acl_wire_field *field);
acl_wire acl_wire_message(const acl_wire_field *field);
const char *acl_wire_string(acl_arena *arena, const acl_wire_field *field);

/* The numbers in one field of a repeated kind, packed or not, for acl_wire_number(). */
acl_wire acl_wire_numbers(const acl_wire_field *field, acl_wire_kind kind);
bool acl_wire_number(acl_wire *wire, acl_wire_kind kind, uint64_t *value);

#endif
