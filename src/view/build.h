// view/build.h: the steps that give a view its tables and fill them.
#pragma once

#include "view/opened.h"

typedef struct {
    ViewWork *work;
    Relation description; // Of the view. Its id is zero until it is in the catalog.
    OpenView open;
    IndexList user_indexes; // Of the view that it takes the place of.
} Build;

// Designs the view. Changes nothing.
Status build_start(ViewWork *work, const ViewRequest *request, Build *build);
// Makes the tables, empty. With `fills`, also fills them from the transaction's present state.
Status build_tables(Build *build, bool fills);
// Makes the indexes that are still missing, and writes the record.
Status build_finish(Build *build);
// Notes, for each source, that the view reflects it as of the version.
Status build_set_cursors(const ViewWork *work, RelationId view, NumberList sources,
                         Version version);
Status build_drop_cursors(const ViewWork *work, RelationId view, NumberList sources);
void build_notify(const Build *build);

// swap.c: the finished build takes the id and name of the view that it replaces, which goes.
Status view_take_place(Build *build, RelationId replaced);

// After a change to what the view reads. `*is_rebuilt` says that it was filled anew, and so is
// current.
Status view_revise(ViewWork *work, const Relation *view, bool must_rebuild, bool *is_rebuilt);
