// api/arrow.h: the Arrow tables that a connection has registered.
#pragma once

#include "api/session/connection.h"
#include "function/table_function.h"

const TableFunction *registration_find(FreshetConnection *connection, const char *name); // Or NULL.
void registrations_forget_all(FreshetConnection *connection);
