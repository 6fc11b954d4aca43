// support/columns.h: random columns, in the many shapes that make storage choose an encoding.
#pragma once

#include "base/random.h"
#include "data/vector.h"
#include "support/unit.h"

Type random_column_type(Random *random);
// A flat vector in the fixture's arena.
Vector random_column(Fixture *fixture, Random *random, Type type, uint32_t count);
// Mostly near the lengths at which words, blocks and strides end.
uint32_t random_row_count(Random *random);
// Some level that this processor has.
CpuLevel random_cpu_level(Random *random);
