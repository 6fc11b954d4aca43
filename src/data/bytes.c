// The text forms of bytea.
#include "data/text_form.h"
#include "data/utf8.h"

Status bytes_from_hex(Arena *arena, Text text, String *bytes) {
    char *data;
    size_t size = 0;
    TRY(ARENA_TAKE(arena, data, text.size / 2));
    for (size_t i = 0; i < text.size; i++) {
        if (ascii_is_space(text.data[i])) continue;
        if (hex_digit_value(text.data[i]) >= 0 && ++i == text.size) {
            return error_set(arena_error(arena), SQLSTATE_INVALID_PARAMETER_VALUE,
                             "invalid hexadecimal data: odd number of digits");
        }
        if (hex_digit_value(text.data[i]) < 0) {
            return error_set(arena_error(arena), SQLSTATE_INVALID_PARAMETER_VALUE,
                             "invalid hexadecimal digit: \"%.*s\"",
                             (int)utf8_character_size(text.data[i]), text.data + i);
        }
        data[size++] =
            (char)(hex_digit_value(text.data[i - 1]) * 16 + hex_digit_value(text.data[i]));
    }
    *bytes = string_of(data, size);
    return STATUS_OK;
}

static bool is_octal_byte(const char *digits) {
    return digits[0] >= '0' && digits[0] <= '3' && (digits[1] & ~7) == '0' &&
           (digits[2] & ~7) == '0';
}

Status bytes_from_escapes(Arena *arena, Text text, String *bytes) {
    char *data;
    size_t size = 0;
    TRY(ARENA_TAKE(arena, data, text.size));
    for (size_t i = 0; i < text.size; i++) {
        const char *at = text.data + i;
        if (*at != '\\' || (i + 1 < text.size && at[1] == '\\')) {
            data[size++] = *at;
            i += *at == '\\';
        } else if (i + 3 < text.size && is_octal_byte(at + 1)) {
            data[size++] = (char)((at[1] & 7) << 6 | (at[2] & 7) << 3 | (at[3] & 7));
            i += 3;
        } else {
            return error_set(arena_error(arena), SQLSTATE_INVALID_TEXT_REPRESENTATION,
                             "invalid input syntax for type bytea");
        }
    }
    *bytes = string_of(data, size);
    return STATUS_OK;
}

void bytes_print_hex(Buffer *buffer, Text bytes) {
    static const char digits[] = "0123456789abcdef";
    char *target = buffer_extend(buffer, bytes.size * 2);
    for (size_t i = 0; target && i < bytes.size; i++) {
        target[2 * i] = digits[(uint8_t)bytes.data[i] >> 4];
        target[2 * i + 1] = digits[bytes.data[i] & 15];
    }
}

Int128 uuid_from_bytes(const void *bytes) {
    UInt128 bits = 0;
    for (size_t i = 0; i < sizeof bits; i++) bits = bits << 8 | ((const uint8_t *)bytes)[i];
    return (Int128)(bits ^ (UInt128)1 << 127);
}

void uuid_to_bytes(Int128 uuid, void *bytes) {
    UInt128 bits = (UInt128)uuid ^ (UInt128)1 << 127;
    for (size_t i = sizeof bits; i-- > 0; bits >>= 8) ((uint8_t *)bytes)[i] = (uint8_t)bits;
}
