// storage/naming.h: how storage learns what an index and its columns are called now.
// It keeps the names that they had at creation, and renaming changes only the catalog.
#pragma once

#include "storage/table.h"

// NULL for an index that the owner does not know. It is asked only to word an error.
typedef const IndexLayout *LayoutFinder(const void *owner, const Index *index);
void transaction_set_layout_finder(Transaction *transaction, LayoutFinder *find, const void *owner);
