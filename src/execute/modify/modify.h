// execute/modify/modify.h: INSERT, UPDATE and DELETE.
#pragma once

#include "execute/operator.h"

// Makes all the operator's writes, and holds the rows that it is to yield. It is then retained.
Status modify_write(Operator *self);
