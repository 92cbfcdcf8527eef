/* Protobuf's wire format, read with every length checked. */

#include "formats/onnx/wire.h"

#include <string.h>

#include "formats/tensors/stored.h"

static bool fail(acl_wire_fault *fault, const unsigned char *at, const unsigned char *end)
{
    if (!fault->at)
        *fault = (acl_wire_fault){at, end};
    return false;
}

static bool take(acl_wire *wire, uint64_t size, acl_bytes *taken)
{
    if (size > wire->rest.size)
        return fail(wire->fault, wire->rest.data, wire->rest.data + wire->rest.size);
    *taken = (acl_bytes){wire->rest.data, (size_t)size};
    wire->rest.data += size;
    wire->rest.size -= (size_t)size;
    return true;
}

static bool take_number(acl_wire *wire, acl_wire_kind kind, uint64_t *value)
{
    acl_bytes bytes = {0};
    *value = 0;
    if (kind != ACL_WIRE_VARINT) {
        if (!take(wire, kind == ACL_WIRE_FIXED32 ? 4 : 8, &bytes))
            return false;
        *value = acl_little_endian(bytes.data, bytes.size);
        return true;
    }
    for (int shift = 0; shift < 64; shift += 7) {
        if (!take(wire, 1, &bytes))
            return false;
        *value |= (uint64_t)(bytes.data[0] & 0x7f) << shift;
        if (bytes.data[0] < 0x80)
            return true;
    }
    return fail(wire->fault, bytes.data, NULL);
}

bool acl_wire_number(acl_wire *wire, acl_wire_kind kind, uint64_t *value)
{
    return !wire->fault->at && wire->rest.size > 0 && take_number(wire, kind, value);
}

bool acl_wire_next(acl_wire *wire, acl_wire_field *field)
{
    const unsigned char *start = wire->rest.data;
    uint64_t tag;
    if (!acl_wire_number(wire, ACL_WIRE_VARINT, &tag))
        return false;
    unsigned kind = tag & 7;
    if (tag >> 3 == 0 || (kind > ACL_WIRE_BYTES && kind != ACL_WIRE_FIXED32))
        return fail(wire->fault, start, NULL);

    *field = (acl_wire_field){.number = tag >> 3, .kind = kind, .fault = wire->fault};
    if (kind == ACL_WIRE_BYTES) {
        uint64_t size;
        return take_number(wire, ACL_WIRE_VARINT, &size) && take(wire, size, &field->bytes);
    }
    field->bytes.data = wire->rest.data;
    bool taken = take_number(wire, field->kind, &field->value);
    field->bytes.size = (size_t)(wire->rest.data - field->bytes.data);
    return taken;
}

acl_wire acl_wire_numbers(const acl_wire_field *field, acl_wire_kind kind)
{
    if (field->kind == kind || field->kind == ACL_WIRE_BYTES)
        return (acl_wire){field->bytes, field->fault};
    fail(field->fault, field->bytes.data, NULL);
    return (acl_wire){{field->bytes.data, 0}, field->fault};
}

int64_t acl_wire_int(const acl_wire_field *field)
{
    if (field->kind == ACL_WIRE_VARINT)
        return (int64_t)field->value;
    return fail(field->fault, field->bytes.data, NULL);
}

acl_wire acl_wire_message(const acl_wire_field *field)
{
    return acl_wire_numbers(field, ACL_WIRE_BYTES);
}

const char *acl_wire_string(acl_arena *arena, const acl_wire_field *field)
{
    acl_bytes text = acl_wire_message(field).rest;
    return acl_copy_string(arena, (const char *)text.data, text.size);
}
