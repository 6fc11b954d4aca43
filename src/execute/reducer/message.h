// execute/reducer/message.h: what one step of a reducer tells later ones about a key: the set of
// its values, or a tally of the weight that each value has.
// Weights stop at WEIGHT_OVERFLOW, since a key that no joined row has may be too heavy to count.
#pragma once

#include "plan/reducer.h"
#include "storage/column/key_places.h"

#define WEIGHT_OVERFLOW INT64_MAX

typedef struct {
    KeySetBuilder *builder;
    const KeySet *keys;
    KeyPlaces places; // Of a tally. They have no set if the key has no columns.
    int64_t *weights; // For each place.
} Message;

// A MessageUse, for batches of a known layout.
typedef struct {
    uint32_t message;
    NumberList positions;
    Type type; // Of the key, as one value.
} BatchKey;

Type message_key_type(const ReducerMessage *message, ColumnList key);
// Makes one vector of the key's columns, which is NULL where any of them is.
Status batch_key_read(Arena *scratch, const BatchKey *key, const Batch *batch, Vector *values);

// In the next three, the tally's set has every row's key. NULL `weights` are all 1.
Status tally_add(Arena *scratch, const Message *tally, const BatchKey *key, const Batch *batch,
                 const int64_t *weights, int64_t *sums);
Status tally_multiply(Arena *scratch, const Message *tally, const BatchKey *key, const Batch *batch,
                      int64_t *weights);
Status tally_divide(Arena *scratch, const Message *tally, const BatchKey *key, const Batch *batch,
                    int64_t *weights);
// Adds one lane's sums to the tally, which may take them over.
void tally_merge(Message *tally, int64_t *sums);
