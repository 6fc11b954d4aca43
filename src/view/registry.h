// view/registry.h: what the rest of the folder may ask of the registry.
#pragma once

#include "view/view.h"

void registry_read_counters(ViewRegistry *registry, RelationId view, ViewStatus *status);

// The version of its sources that a deferred view reflects. False if storage let that history go.
bool find_refresh_version(const ViewWork *work, RelationId view, NumberList sources,
                          Version *since);
