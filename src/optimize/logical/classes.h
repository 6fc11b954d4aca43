// optimize/logical/classes.h: groups the columns that equalities tie together.
#pragma once

#include "expression/expression.h"

// A union-find over the columns that were named so far. Zeroed, it is empty.
typedef struct {
    ColumnList members;
    NumberList parents;
} ColumnClasses;

Status classes_join(Arena *arena, ColumnClasses *classes, Column a, Column b);
// The position of the member that stands for the class of the member at `position`.
uint32_t classes_root(ColumnClasses *classes, uint32_t position);
