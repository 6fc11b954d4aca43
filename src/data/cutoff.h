// data/cutoff.h: how late a key may come in an order, for its row to be among the first few.
#pragma once

#include "data/compare.h"

typedef struct {
    Value value;
    Direction direction;
} Cutoff;

// Lists the rows whose key does not come after the cutoff, and returns how many they are.
uint32_t cutoff_select(const Cutoff *cutoff, const Vector *key, uint32_t count, Row *rows);
