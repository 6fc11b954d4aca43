// storage/column/key_places.h: gives each member of an exact key set a small number, so that an
// array can hold a value for each.
#pragma once

#include "storage/column/key_set.h"

typedef struct {
    const KeySet *set;
    size_t count;          // Of places. Some may belong to no member.
    const uint32_t *ranks; // Of a sparse bitmap: how many members come before each word.
} KeyPlaces;

Status key_places_create(Arena *arena, const KeySet *set, KeyPlaces *places);
// Finds the places of at most BATCH_ROWS keys, all of which are members.
void key_places_find(const KeyPlaces *places, CpuLevel level, const Vector *keys, uint32_t count,
                     uint32_t *found);
