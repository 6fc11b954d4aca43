// optimize/search/homes.h: lets a row that is to be changed find its way back to its segment.
#pragma once

#include "optimize/optimizer.h"

// Has the scan below each update and delete also yield its rows' segment, as the node's `home`.
Status writes_add_homes(Optimizer *optimizer, const Plan **plan);
