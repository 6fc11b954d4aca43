// Learns symbols from a sample, by joining tokens that often meet, and encodes with them.
#include "storage/column/encoding/symbols.h"

#include <stdlib.h>

#include "base/random.h"

enum {
    MIN_CORPUS_SIZE = 16 << 10, // Below this, the symbols would take more room than they save.
    MAX_ALPHABET = 224,
    SAMPLE_SIZE = 24 << 10,
    SAMPLE_PIECE_SIZE = 128,
    ROUND_COUNT = 6,
    LONG_SLOT_BITS = 12,
    END_TOKEN = TOKEN_COUNT - 1, // Stands between strings while they are encoded.
    STREAM_COUNT = 4,
};

// A token in the low byte, and its symbol's size above.
typedef uint16_t Match;

typedef struct {
    uint64_t bytes;
    uint8_t ignored_bits;
    Match match; // Zero in an empty slot.
} LongSymbol;

typedef struct {
    Symbols *symbols;
    uint32_t alphabet_size, token_count;
    uint8_t terminator; // A byte that no string holds.
    Match singles[256];
    Match shorts[1 << 16];                 // By the next two bytes.
    LongSymbol longs[1 << LONG_SLOT_BITS]; // By a hash of the next three.
} Encoder;

typedef struct {
    uint64_t bytes;
    uint32_t size, gain;
} Candidate;

typedef struct {
    uint8_t sample[SAMPLE_SIZE + SYMBOL_MAX_SIZE], tokens[SAMPLE_SIZE];
    uint16_t pair_counts[TOKEN_COUNT][TOKEN_COUNT];
    Candidate candidates[SAMPLE_SIZE + TOKEN_COUNT];
} Trainer;

static ALWAYS_INLINE uint32_t long_slot(uint64_t bytes) {
    return ((uint32_t)bytes << 8) * UINT32_C(0x9E3779B1) >> (32 - LONG_SLOT_BITS);
}

static ALWAYS_INLINE Match match_at(const Encoder *encoder, const uint8_t *text) {
    uint64_t bytes;
    memcpy(&bytes, text, sizeof bytes);
    const LongSymbol *symbol = &encoder->longs[long_slot(bytes)];
    uint32_t shorter = encoder->shorts[(uint16_t)bytes];
    // Arithmetic, because the choice is unpredictable.
    uint32_t longer =
        symbol->match & -(uint32_t)((bytes ^ symbol->bytes) << symbol->ignored_bits == 0);
    return (Match)MAX(shorter, longer);
}

static void forget_symbols(Encoder *encoder) {
    encoder->token_count = encoder->alphabet_size;
    memset(encoder->longs, 0, sizeof encoder->longs);
    for (size_t second = 0; second < 256; second++)
        memcpy(encoder->shorts + second * 256, encoder->singles, sizeof encoder->singles);
}

// Does nothing if a better symbol has taken its place.
static void add_symbol(Encoder *encoder, Candidate candidate) {
    Match match = (Match)(candidate.size << 8 | encoder->token_count);
    if (candidate.size == 2) {
        encoder->shorts[candidate.bytes] = match;
    } else {
        LongSymbol *slot = &encoder->longs[long_slot(candidate.bytes)];
        if (slot->match) return;
        *slot = (LongSymbol){candidate.bytes, (uint8_t)(64 - 8 * candidate.size), match};
    }
    encoder->symbols->bytes[encoder->token_count] = candidate.bytes;
    encoder->symbols->sizes[encoder->token_count++] = (uint8_t)candidate.size;
}

// Gives each byte of the corpus a token, and ends each string with a byte that has none.
static bool learn_alphabet(Encoder *encoder, Corpus *corpus) {
    bool is_used[256] = {false};
    for (uint32_t i = 0; i < corpus->count; i++) {
        // The spare byte repeats its neighbour, so that one loop can cover everything.
        int64_t spare = corpus->starts[i + 1] - 1;
        corpus->bytes[spare] = spare > 0 ? corpus->bytes[spare - 1] : ' ';
    }
    const uint8_t *end = corpus->bytes + corpus->starts[corpus->count];
#pragma GCC unroll 8
    for (const uint8_t *byte = corpus->bytes; byte < end; byte++) is_used[*byte] = true;

    *encoder->symbols = (Symbols){{0}};
    encoder->alphabet_size = 0;
    for (uint32_t byte = 0; byte < 256; byte++) {
        encoder->singles[byte] = 1 << 8 | (is_used[byte] ? encoder->alphabet_size : END_TOKEN);
        if (!is_used[byte]) {
            encoder->terminator = (uint8_t)byte;
            continue;
        }
        encoder->symbols->bytes[encoder->alphabet_size] = byte;
        encoder->symbols->sizes[encoder->alphabet_size++] = 1;
    }
    if (encoder->alphabet_size > MAX_ALPHABET) return false;
    for (uint32_t i = 0; i < corpus->count; i++)
        corpus->bytes[corpus->starts[i + 1] - 1] = encoder->terminator;
    return true;
}

static void draw_sample(const Encoder *encoder, const Corpus *corpus, uint8_t *sample) {
    Random random = {0};
    uint64_t places = (uint64_t)corpus->starts[corpus->count] - SAMPLE_PIECE_SIZE;
    for (size_t at = 0; at < SAMPLE_SIZE; at += SAMPLE_PIECE_SIZE) {
        memcpy(sample + at, corpus->bytes + random_below(&random, places), SAMPLE_PIECE_SIZE);
        sample[at + SAMPLE_PIECE_SIZE - 1] = encoder->terminator;
    }
    memset(sample + SAMPLE_SIZE, encoder->terminator, SYMBOL_MAX_SIZE);
}

static uint32_t encode_sample(const Encoder *encoder, Trainer *trainer, uint32_t size) {
    uint32_t count = 0;
    for (uint32_t at = 0; at < size;) {
        Match match = match_at(encoder, trainer->sample + at);
        trainer->tokens[count++] = (uint8_t)match;
        at += match >> 8;
    }
    return count;
}

static Candidate join_symbols(const Symbols *symbols, uint8_t first, uint8_t second,
                              uint32_t occurrences) {
    uint32_t size = MIN(SYMBOL_MAX_SIZE, symbols->sizes[first] + symbols->sizes[second]);
    return (Candidate){symbols->bytes[first] | symbols->bytes[second]
                                                   << (8 * symbols->sizes[first]),
                       size, occurrences * (size - 1)};
}

// The symbols in use, and unless it is the last round, the pairs of them that recur.
static uint32_t list_candidates(const Encoder *encoder, Trainer *trainer, uint32_t token_count,
                                bool joins) {
    const Symbols *symbols = encoder->symbols;
    const uint8_t *tokens = trainer->tokens;
    uint32_t uses[TOKEN_COUNT] = {0}, count = 0;
    for (uint32_t i = 0; i < token_count; i++) uses[tokens[i]]++;
    for (uint32_t token = encoder->alphabet_size; token < encoder->token_count; token++) {
        uint32_t size = symbols->sizes[token];
        trainer->candidates[count] =
            (Candidate){symbols->bytes[token], size, uses[token] * (size - 1)};
        count += uses[token] > 0;
    }
    if (!joins) return count;
    for (uint32_t i = 1; i < token_count; i++) trainer->pair_counts[tokens[i - 1]][tokens[i]]++;
    for (uint32_t i = 1; i < token_count; i++) {
        uint8_t first = tokens[i - 1], second = tokens[i];
        uint32_t occurrences = trainer->pair_counts[first][second];
        trainer->pair_counts[first][second] = 0;
        if (occurrences > 2 && first != END_TOKEN && second != END_TOKEN &&
            symbols->sizes[first] < SYMBOL_MAX_SIZE)
            trainer->candidates[count++] = join_symbols(symbols, first, second, occurrences);
    }
    return count;
}

static int compare_by_bytes(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    if (a->bytes != b->bytes) return a->bytes < b->bytes ? -1 : 1;
    return (int)a->size - (int)b->size;
}

static int compare_by_gain(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    return a->gain != b->gain ? (int)b->gain - (int)a->gain : compare_by_bytes(a, b);
}

static void choose_symbols(Encoder *encoder, Candidate *candidates, uint32_t count) {
    qsort(candidates, count, sizeof *candidates, compare_by_bytes);
    uint32_t distinct = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (distinct > 0 && compare_by_bytes(&candidates[distinct - 1], &candidates[i]) == 0) {
            candidates[distinct - 1].gain += candidates[i].gain;
        } else {
            candidates[distinct++] = candidates[i];
        }
    }
    qsort(candidates, distinct, sizeof *candidates, compare_by_gain);
    forget_symbols(encoder);
    for (uint32_t i = 0; i < distinct && encoder->token_count < END_TOKEN; i++)
        add_symbol(encoder, candidates[i]);
}

// Returns whether the symbols are worth using.
static bool train(Encoder *encoder, Trainer *trainer, const Corpus *corpus) {
    draw_sample(encoder, corpus, trainer->sample);
    memset(trainer->pair_counts, 0, sizeof trainer->pair_counts);
    forget_symbols(encoder);
    uint32_t token_count = 0;
    for (uint32_t round = 1; round <= ROUND_COUNT; round++) {
        token_count = encode_sample(encoder, trainer, SAMPLE_SIZE / ROUND_COUNT * round);
        choose_symbols(encoder, trainer->candidates,
                       list_candidates(encoder, trainer, token_count, round < ROUND_COUNT));
    }
    return token_count < SAMPLE_SIZE / 8 * 7;
}

// Tokens overwrite the text that they came from.
typedef struct {
    uint8_t *start, *written;
    const uint8_t *next, *end;
} Stream;

static ALWAYS_INLINE void encode_token(const Encoder *encoder, Stream *stream) {
    Match match = match_at(encoder, stream->next);
    *stream->written++ = (uint8_t)match;
    stream->next += match >> 8;
}

// Each token waits on the one before, so several streams advance together to fill the processor.
static void encode_streams(const Encoder *encoder, Stream *streams) {
    for (;;) {
        size_t steps = SIZE_MAX;
        for (int i = 0; i < STREAM_COUNT; i++)
            steps = MIN(steps, (size_t)(streams[i].end - streams[i].next) / SYMBOL_MAX_SIZE);
        if (steps == 0) break;
        Stream a = streams[0], b = streams[1], c = streams[2], d = streams[3];
        for (; steps > 0; steps--) {
            encode_token(encoder, &a);
            encode_token(encoder, &b);
            encode_token(encoder, &c);
            encode_token(encoder, &d);
        }
        streams[0] = a, streams[1] = b, streams[2] = c, streams[3] = d;
    }
    for (Stream *stream = streams; stream < streams + STREAM_COUNT; stream++) {
        while (stream->next < stream->end) encode_token(encoder, stream);
    }
}

static void encode_corpus(const Encoder *encoder, Corpus *corpus) {
    Stream streams[STREAM_COUNT];
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        uint8_t *start = corpus->bytes + corpus->starts[corpus->count * i / STREAM_COUNT];
        uint8_t *end = corpus->bytes + corpus->starts[corpus->count * (i + 1) / STREAM_COUNT];
        streams[i] = (Stream){start, start, start, end};
    }
    encode_streams(encoder, streams);

    uint8_t *bytes = corpus->bytes;
    int64_t size = 0, *next_start = corpus->starts + 1;
    for (const Stream *stream = streams; stream < streams + STREAM_COUNT; stream++) {
        for (const uint8_t *at = stream->start, *end = stream->written; at < end; at++) {
            uint8_t token = *at;
            bytes[size] = token;
            *next_start = size;
            size += token != END_TOKEN;
            next_start += token == END_TOKEN;
        }
    }
}

static void squeeze_corpus(Corpus *corpus) {
    for (uint32_t i = 0; i < corpus->count; i++) {
        int64_t start = corpus->starts[i];
        memmove(corpus->bytes + start - i, corpus->bytes + start,
                (size_t)(corpus->starts[i + 1] - start - 1));
        corpus->starts[i] -= i;
    }
    corpus->starts[corpus->count] -= corpus->count;
}

Status symbols_compress(Arena *scratch, Corpus *corpus, Symbols *symbols, bool *is_compressed) {
    *is_compressed = false;
    if (corpus->starts[corpus->count] - corpus->count >= MIN_CORPUS_SIZE) {
        Encoder *encoder;
        Trainer *trainer;
        TRY(ARENA_TAKE(scratch, encoder, 1));
        TRY(ARENA_TAKE(scratch, trainer, 1));
        encoder->symbols = symbols;
        *is_compressed = learn_alphabet(encoder, corpus) && train(encoder, trainer, corpus);
        if (*is_compressed) encode_corpus(encoder, corpus);
    }
    if (!*is_compressed) squeeze_corpus(corpus);
    return STATUS_OK;
}
