// execute/rows/holder.h: operators that keep rows in a store, and yield them later.
#pragma once

#include "execute/compile.h"
#include "execute/rows/store.h"

// Keeps all its input's rows, in order, until it closes. Its columns are the input's.
Status compile_holder(Compiler *compiler, Operator *input, Operator **holder);
// Runs the input, unless that has been done. The store is sealed, and has one part.
Status holder_fill(Operator *holder, Store **store);

// A source with no input. It yields the rows that its owner appends after `holding_start`, or the
// part that `holding_phase` names.
Status compile_feed(Compiler *compiler, ColumnList columns, Operator **feed);

// For an operator that holds rows beside other work. These stand first in its state and its local.
typedef struct {
    Store store;
    const Store *read_store;
    const StorePart *read_part;
} HoldingState;
typedef struct {
    StoreWriter writer;
    PartReader reader;
} HoldingLocal;

static inline Store *holding_store(const Operator *self) {
    return &((HoldingState *)self->state)->store;
}

// Opens the operator, with an empty store.
void holding_start(Operator *self, ColumnList columns, uint32_t part_count);
// Appends to the first part. It serves as a sink.
Status holding_append(Operator *self, Lane *lane, const Batch *batch);
Status holding_scatter(Operator *self, Lane *lane, const Batch *batch, const uint32_t *parts);
// Drains input 0 into the store, and seals it.
Status holding_fill(Operator *self);

// Starts a phase over a part of any sealed store, for a class that has the next two functions.
Status holding_phase(Operator *self, const Store *store, uint32_t part, Phase *phase);
Status holding_begin(Operator *self, Lane *lane, size_t morsel);
BatchProducer holding_read;

// Gives a helper a local for each lane that a phase of so many morsels can have.
Status helper_widen(Operator *helper, size_t morsel_count);
