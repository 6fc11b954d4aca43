// Writes and reads packed arrays.
#include "storage/column/encoding/packed.h"

enum { MAX_UNALIGNED_WIDTH = 56 }; // One unaligned load holds a code of this width, at any bit.

static uint8_t width_for(uint64_t span) {
    uint8_t width = span ? (uint8_t)(64 - __builtin_clzll(span)) : 0;
    if (width > MAX_UNALIGNED_WIDTH) return 64;
    return width > KERNEL_MAX_WIDTH && width < 32 ? 32 : width;
}

static uint64_t zone_span(Zone zone) { return (uint64_t)zone.high - (uint64_t)zone.low; }

static Zone zone_of(const int64_t *numbers, uint32_t count) {
    Zone zone = {numbers[0], numbers[0]};
    for (uint32_t i = 1; i < count; i++) {
        zone.low = MIN(zone.low, numbers[i]);
        zone.high = MAX(zone.high, numbers[i]);
    }
    return zone;
}

static bool blocks_repeat(const Packed *packed, const int64_t *numbers) {
    for (Row row = BLOCK_ROWS; row < packed->count; row++) {
        uint64_t code = (uint64_t)numbers[row] - (uint64_t)packed_base(packed, row);
        if (code != (uint64_t)numbers[row % BLOCK_ROWS] - (uint64_t)packed_base(packed, 0))
            return false;
    }
    return packed->count > BLOCK_ROWS;
}

static void choose_layout(Packed *packed, const int64_t *numbers) {
    uint64_t widest = 0;
    packed->whole = (Zone){numbers[0], numbers[0]};
    for (Row first = 0; first < packed->count; first += BLOCK_ROWS) {
        Zone zone = zone_of(numbers + first, MIN(BLOCK_ROWS, packed->count - first));
        packed->zones[first / BLOCK_ROWS] = zone;
        packed->whole =
            (Zone){MIN(packed->whole.low, zone.low), MAX(packed->whole.high, zone.high)};
        widest = MAX(widest, zone_span(zone));
    }
    // One base reads faster, so many must save more than a bit.
    uint8_t whole_width = width_for(zone_span(packed->whole));
    packed->has_block_bases = width_for(widest) + 1 < whole_width;
    packed->width = packed->has_block_bases ? width_for(widest) : whole_width;
    packed->is_periodic = blocks_repeat(packed, numbers);
}

static void pack_block(const int64_t *numbers, uint32_t count, int64_t base, uint32_t width,
                       uint8_t *bits) {
    uint64_t pending = 0;
    uint32_t pending_width = 0;
    for (uint32_t i = 0; i < count; i++) {
        pending |= ((uint64_t)numbers[i] - (uint64_t)base) << pending_width;
        memcpy(bits, &pending, sizeof pending);
        pending_width += width;
        bits += pending_width / 8;
        pending = width == 64 ? 0 : pending >> (pending_width & ~7U);
        pending_width %= 8;
    }
}

static uint32_t stored_count(const Packed *packed) {
    return packed->is_periodic ? BLOCK_ROWS : packed->count;
}

size_t packed_size(const Packed *packed) {
    return sizeof *packed + block_count(packed->count) * sizeof(Zone) +
           bitmap_size(stored_count(packed)) * packed->width + (KERNEL_OVERREAD - MEMORY_PADDING);
}

void packed_append(Buffer *buffer, const int64_t *numbers, uint32_t count) {
    size_t start = buffer->size, head_size = sizeof(Packed) + block_count(count) * sizeof(Zone);
    Packed *packed = (Packed *)buffer_extend(buffer, head_size);
    if (!packed) return;
    *packed = (Packed){.count = count};
    choose_layout(packed, numbers);

    size_t bits_size = packed_size(packed) - head_size;
    uint8_t *bits = (uint8_t *)buffer_extend(buffer, bits_size);
    if (!bits) return;
    memset(bits, 0, bits_size);
    packed = (Packed *)(buffer->data + start);
    for (Row first = 0; first < stored_count(packed) && packed->width; first += BLOCK_ROWS) {
        pack_block(numbers + first, MIN(BLOCK_ROWS, count - first), packed_base(packed, first),
                   packed->width, bits + (size_t)first / 8 * packed->width);
    }
}

bool packed_is_valid(const Packed *packed, size_t size, uint32_t count) {
    if (size < sizeof *packed || packed->count != count || packed->width > 64) return false;
    if (packed->width && packed->width != width_for(UINT64_MAX >> (64 - packed->width)))
        return false;
    if (packed_size(packed) > size) return false;
    for (uint32_t block = 0; block < block_count(count); block++) {
        Zone zone = packed->zones[block];
        if (zone.low > zone.high || zone.low < packed->whole.low || zone.high > packed->whole.high)
            return false;
    }
    return true;
}

static void read_one_by_one(const Packed *packed, RowList list, int64_t factor, uint32_t size,
                            void *values) {
    for (uint32_t i = 0; i < list.count; i++) {
        uint64_t value = (uint64_t)packed_get(packed, list.rows[i]) * (uint64_t)factor;
        if (size == 4) {
            ((uint32_t *)values)[i] = (uint32_t)value;
        } else {
            ((uint64_t *)values)[i] = value;
        }
    }
}

// How many of the leading rows, which ascend, lie in the first one's block.
static uint32_t count_in_block(RowList list) {
    Row last = list.rows[0] | (BLOCK_ROWS - 1);
    uint32_t found = 0, remaining = MIN(list.count, last - list.rows[0] + 1);
    if (list.rows[remaining - 1] <= last) return remaining;
    while (remaining > 1) {
        uint32_t half = remaining / 2;
        found += list.rows[found + half] <= last ? half : 0;
        remaining -= half;
    }
    return found + 1;
}

// With few rows in each block, looking up every row's base beats finding where blocks end.
static void add_block_bases(const Packed *packed, RowList list, const uint32_t *codes,
                            int64_t factor, uint32_t size, void *values) {
    for (uint32_t i = 0; i < list.count; i++) {
        uint64_t base = (uint64_t)packed->zones[list.rows[i] / BLOCK_ROWS].low;
        uint64_t value = (base + codes[i]) * (uint64_t)factor;
        if (size == 4) {
            ((uint32_t *)values)[i] = (uint32_t)value;
        } else {
            ((uint64_t *)values)[i] = value;
        }
    }
}

static void read_part(const Kernels *kernels, const Packed *packed, RowList list, int64_t factor,
                      uint32_t size, char *values) {
    _Alignas(64) uint32_t codes[BLOCK_ROWS + KERNEL_SLACK];
    Row first = list.rows[0], last = list.rows[list.count - 1];
    bool stays_in_codes = !packed->is_periodic || first / BLOCK_ROWS == last / BLOCK_ROWS;
    if (row_list_is_run(list) && first % 16 == 0 && stays_in_codes) {
        kernels->unpack(packed_codes(packed, first), list.count, codes);
    } else {
        kernels->pick(packed_codes(packed, 0), list.rows, packed_row_mask(packed), list.count,
                      codes);
    }
    if (!packed->has_block_bases) {
        kernels->widen(codes, list.count, packed->whole.low, factor, size, values);
    } else if (!list.is_ascending || (last - first) / 16 > list.count) {
        add_block_bases(packed, list, codes, factor, size, values);
    } else {
        for (uint32_t done = 0, count; done < list.count; done += count) {
            count = count_in_block(row_list_part(list, done, BLOCK_ROWS));
            kernels->widen(codes + done, count, packed_base(packed, list.rows[done]), factor, size,
                           values + (size_t)done * size);
        }
    }
}

void packed_read(const Kernels *kernels, const Packed *packed, RowList list, int64_t factor,
                 uint32_t size, void *values) {
    if (packed->width > 32 || list.count < 8) {
        read_one_by_one(packed, list, factor, size, values);
        return;
    }
    for (uint32_t done = 0; done < list.count; done += BLOCK_ROWS) {
        read_part(kernels, packed, row_list_part(list, done, BLOCK_ROWS), factor, size,
                  (char *)values + (size_t)done * size);
    }
}

uint32_t packed_read_block(const Kernels *kernels, const Packed *packed, Row first,
                           int64_t *numbers) {
    uint32_t count = MIN(BLOCK_ROWS, packed->count - first);
    if (packed->width > 32) {
        for (uint32_t i = 0; i < count; i++) numbers[i] = packed_get(packed, first + i);
        return count;
    }
    _Alignas(64) uint32_t codes[BLOCK_ROWS + KERNEL_SLACK];
    kernels->unpack(packed_codes(packed, first), count, codes);
    kernels->widen(codes, count, packed_base(packed, first), 1, sizeof *numbers, numbers);
    return count;
}
