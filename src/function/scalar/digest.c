// The MD5 (RFC 1321) and SHA-256 (FIPS 180-4) digests. The library links no cryptography.
#include "function/registry.h"

enum { BLOCK_SIZE = 64 };

typedef void Compressor(uint32_t *state, const char *block);

static uint32_t rotate_right(uint32_t word, uint32_t count) {
    return word >> count | word << (32 - count);
}

static void compress_md5(uint32_t *state, const char *block) {
    static const uint32_t sines[] = {
        0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613,
        0xfd469501, 0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193,
        0xa679438e, 0x49b40821, 0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d,
        0x02441453, 0xd8a1e681, 0xe7d3fbc8, 0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed,
        0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a, 0xfffa3942, 0x8771f681, 0x6d9d6122,
        0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70, 0x289b7ec6, 0xeaa127fa,
        0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665, 0xf4292244,
        0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
        0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb,
        0xeb86d391};
    static const uint8_t rotations[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const uint8_t strides[] = {1, 5, 3, 7}, starts[] = {0, 1, 5, 0};
    uint32_t words[16], a = state[0], b = state[1], c = state[2], d = state[3];
    memcpy(words, block, sizeof words);
#pragma GCC unroll 64
    for (uint32_t i = 0; i < 64; i++) {
        uint32_t round = i / 16;
        uint32_t mixes[] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
        uint32_t sum =
            a + mixes[round] + sines[i] + words[(i * strides[round] + starts[round]) % 16];
        a = d, d = c, c = b;
        b += rotate_right(sum, 32U - rotations[round][i % 4]);
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
}

static void compress_sha256(uint32_t *state, const char *block) {
    static const uint32_t cube_roots[] = {
        0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
        0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
        0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
        0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
        0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
        0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
        0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
        0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
        0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
        0xc67178f2};
    uint32_t words[64], v[8];
    memcpy(words, block, BLOCK_SIZE);
    memcpy(v, state, sizeof v);
    for (size_t i = 0; i < 16; i++) words[i] = __builtin_bswap32(words[i]);
    for (size_t i = 16; i < 64; i++) {
        uint32_t far = words[i - 15], near = words[i - 2];
        words[i] = words[i - 16] + words[i - 7] +
                   (rotate_right(far, 7) ^ rotate_right(far, 18) ^ far >> 3) +
                   (rotate_right(near, 17) ^ rotate_right(near, 19) ^ near >> 10);
    }
    for (size_t i = 0; i < 64; i++) {
        uint32_t first = v[7] +
                         (rotate_right(v[4], 6) ^ rotate_right(v[4], 11) ^ rotate_right(v[4], 25)) +
                         ((v[4] & v[5]) ^ (~v[4] & v[6])) + cube_roots[i] + words[i];
        uint32_t second =
            (rotate_right(v[0], 2) ^ rotate_right(v[0], 13) ^ rotate_right(v[0], 22)) +
            ((v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]));
        memmove(v + 1, v, 7 * sizeof *v);
        v[4] += first;
        v[0] = first + second;
    }
    for (size_t i = 0; i < 8; i++) state[i] += v[i];
}

// `bit_count` is the message's length, in the digest's byte order.
static void digest(Compressor *compress, uint32_t *state, Text message, uint64_t bit_count) {
    size_t whole = message.size / BLOCK_SIZE * BLOCK_SIZE, rest = message.size - whole;
    for (size_t at = 0; at < whole; at += BLOCK_SIZE) compress(state, message.data + at);
    char tail[2 * BLOCK_SIZE] = {0};
    size_t tail_size = align_up(rest + 1 + sizeof bit_count, BLOCK_SIZE);
    copy_bytes(tail, message.data + whole, rest);
    tail[rest] = (char)0x80;
    memcpy(tail + tail_size - sizeof bit_count, &bit_count, sizeof bit_count);
    for (size_t at = 0; at < tail_size; at += BLOCK_SIZE) compress(state, tail + at);
}

static Status md5(const Call *call, const Value *arguments, Value *result) {
    uint32_t state[] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    digest(compress_md5, state, value_text(arguments), (uint64_t)arguments->string.size * 8);
    bytes_print_hex(call->buffer, (Text){(const char *)state, sizeof state});
    return return_buffer(call, result);
}

static Status sha256(const Call *call, const Value *arguments, Value *result) {
    uint32_t state[] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                        0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    digest(compress_sha256, state, value_text(arguments),
           __builtin_bswap64((uint64_t)arguments->string.size * 8));
    for (size_t i = 0; i < COUNT_OF(state); i++) state[i] = __builtin_bswap32(state[i]);
    buffer_append(call->buffer, state, sizeof state);
    return return_buffer(call, result);
}

static const Function functions[] = {
    {"md5", TEXT, {TEXT}, TOTAL(md5)},
    {"md5", TEXT, {BYTEA}, TOTAL(md5)},
    {"sha256", BYTEA, {BYTEA}, TOTAL(sha256)},
};
FUNCTION_TABLE(digest_functions, functions);
