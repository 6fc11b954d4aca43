#include "format/parquet/snappy_decoder.h"

enum { TAG_LITERAL, TAG_NEAR_COPY, TAG_COPY, TAG_FAR_COPY };
// Short elements are moved in whole words, where both sides have room for the excess.
enum { WORD = 8, SHORT = 2 * WORD, LONGEST_INLINE_LITERAL = 60 };

typedef struct {
    const uint8_t *next, *end;
    char *start, *out, *out_end;
} Decoder;

static ALWAYS_INLINE bool read_number(Decoder *decoder, size_t size, size_t *number) {
    uint32_t bytes = 0;
    size_t left = (size_t)(decoder->end - decoder->next);
    if (LIKELY(left >= sizeof bytes)) {
        memcpy(&bytes, decoder->next, sizeof bytes);
    } else {
        if (left < size) return false;
        for (size_t i = 0; i < size; i++) bytes |= (uint32_t)decoder->next[i] << (8 * i);
    }
    *number = bytes & ((UINT64_C(1) << (8 * size)) - 1);
    decoder->next += size;
    return true;
}

static ALWAYS_INLINE bool take_literal(Decoder *decoder, size_t tag) {
    size_t size = tag >> 2;
    if (UNLIKELY(size >= LONGEST_INLINE_LITERAL) &&
        !read_number(decoder, size - LONGEST_INLINE_LITERAL + 1, &size))
        return false;
    size++;
    size_t room = (size_t)MIN(decoder->end - decoder->next, decoder->out_end - decoder->out);
    if (LIKELY(size <= SHORT && room >= SHORT)) {
        memcpy(decoder->out, decoder->next, SHORT);
    } else {
        if (size > room) return false;
        memcpy(decoder->out, decoder->next, size);
    }
    decoder->next += size;
    decoder->out += size;
    return true;
}

// A copy may overlap its own output, which then repeats.
static ALWAYS_INLINE bool take_copy(Decoder *decoder, size_t tag) {
    size_t kind = tag & 3, distance, room = (size_t)(decoder->out_end - decoder->out);
    bool is_near = kind == TAG_NEAR_COPY;
    if (!read_number(decoder, kind + (kind == TAG_FAR_COPY), &distance)) return false;
    size_t size = is_near ? 4 + (tag >> 2 & 7) : 1 + (tag >> 2);
    distance |= is_near ? tag >> 5 << 8 : 0;
    if (UNLIKELY(distance - 1 >= (size_t)(decoder->out - decoder->start) || size > room))
        return false;
    char *out = decoder->out;
    if (LIKELY(distance >= WORD && room >= size + WORD)) {
        for (size_t done = 0; done < size; done += WORD)
            memcpy(out + done, out + done - distance, WORD);
    } else {
        for (size_t done = 0; done < size; done++) out[done] = *(out + done - distance);
    }
    decoder->out += size;
    return true;
}

bool snappy_decode(Text source, char *target, size_t size) {
    Reader reader = reader_of(source);
    if (reader_varint(&reader) != size || reader.has_failed) return false;
    Decoder decoder = {(const uint8_t *)reader.next, (const uint8_t *)reader.end, target, target,
                       target + size};
    while (decoder.next < decoder.end) {
        size_t tag = *decoder.next++;
        if (!((tag & 3) == TAG_LITERAL ? take_literal(&decoder, tag) : take_copy(&decoder, tag)))
            return false;
    }
    return decoder.out == decoder.out_end;
}
