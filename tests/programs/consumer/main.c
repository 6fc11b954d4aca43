// Sends one query's rows to another through Arrow.
#include <freshet.h>
#include <freshet_arrow.h>
#include <stdio.h>

int main(void) {
    FreshetDatabase *database;
    FreshetConnection *connection;
    FreshetStatement *source, *count;
    struct ArrowArrayStream stream;
    if (freshet_open(NULL, NULL, &database, NULL) || freshet_connect(database, &connection))
        return 1;
    if (freshet_prepare(connection, "VALUES ('a'), ('b'), (NULL)", &source, NULL) ||
        freshet_arrow_stream(source, &stream) ||
        freshet_register_arrow(connection, "sent", &stream) ||
        freshet_prepare(connection, "SELECT count(*) FROM sent", &count, NULL) ||
        freshet_step(count) != FRESHET_ROW)
        return puts(freshet_error(connection)->message), 1;
    printf("%s rows\n", freshet_column_text(count, 0, NULL));
    return freshet_close(database, NULL);
}
