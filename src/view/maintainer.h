// view/maintainer.h: one view's compiled update plans. The holder of the turn uses them.
#pragma once

#include "view/opened.h"

typedef struct Maintainer Maintainer;

// Gives NULL if the view's state is not laid out as its query now asks.
Status maintainer_create(const ViewWork *work, const Relation *view, Maintainer **maintainer);
void maintainer_destroy(Maintainer *maintainer, Context *context); // Takes NULL.
// Whether it can go on under a later catalog, which it then reads.
bool maintainer_adopt(Maintainer *maintainer, const Catalog *catalog);

typedef struct {
    ViewWork *work;
    // The sources' changes lie between `since` and `until`, which is zero for the present.
    Version since, until;
    Version state_since;     // When the view's own tables were last as of `since`.
    TableChangeList changes; // The view's tables are added as they are written.
    // Writes the results in another way than all at once, in the open transaction. May be NULL.
    Status (*write)(void *host, const StageWriter *writer, BatchList results, uint64_t *written);
    void *host;
} Pass;
Status maintainer_run(Maintainer *maintainer, Pass *pass);

// Lists the tables of those relations that changed between two versions.
Status find_changes(const ViewWork *work, NumberList relations, Version since, Version until,
                    TableChangeList *changes);

// The settings under which an update plan is searched.
OptimizerSettings update_settings(uint64_t bulk_rows);
