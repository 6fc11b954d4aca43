// A record of the catalog that disagrees with the storage that it names is damage.
#include "api/session/connection.h"
#include "catalog/internal.h"
#include "catalog/record_table.h"
#include "support/sql.h"

static bool decodes(FreshetConnection *connection, const Relation *relation) {
    Buffer record = {.context = &connection->context};
    const Relation *decoded;
    relation_encode(&record, relation);
    Status status = relation_decode(&connection->context, connection->transaction,
                                    buffer_text(&record), &decoded);
    buffer_release(&record);
    if (status == STATUS_OK)
        relation_release((void *)decoded);
    else
        assert_string_equal(connection->error.state, "XX001");
    return status == STATUS_OK;
}

static void storage_of_another_shape_is_refused(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    sql_execute(connection,
                "BEGIN; CREATE TABLE t (a bigint PRIMARY KEY, b bytea);"
                "CREATE TABLE twin (a bigint, b bytea); CREATE TABLE other (a text, b int)");
    const Catalog *catalog = catalog_current(connection->catalog);
    Relation t = *catalog_find(catalog, "public", "t"),
             twin = *catalog_find(catalog, "public", "twin");
    assert_true(decodes(connection, &t));
    assert_false(record_table_is_sound(t.table));

    t.table = twin.table; // Its index is of the first one.
    assert_false(decodes(connection, &t));
    twin.table = catalog_find(catalog, "public", "other")->table;
    assert_false(decodes(connection, &twin));
    twin.table = NULL;
    assert_false(decodes(connection, &twin));
}

static Status count_record(int64_t key, Text record, void *count) {
    ++*(int *)count;
    return STATUS_OK;
}

static void a_row_that_is_no_record_is_refused(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    Arena arena = {.context = &connection->context};
    RecordTable records = {connection->transaction, .arena = &arena};
    Value key = {.int64 = 2};
    Vector columns[] = {vector_constant(type_of(TYPE_BIGINT), &key),
                        vector_null(type_of(TYPE_BYTEA))};
    int count = 0;
    sql_execute(connection, "BEGIN; CREATE TABLE t (a int)");
    assert_int_equal(record_table_create(&arena, records.transaction, &records.table), STATUS_OK);
    assert_int_equal(record_table_put(&records, 1, text_of("sound")), STATUS_OK);
    assert_int_equal(
        table_insert(records.transaction, records.table, &(Batch){columns, 2, 1}, NULL), STATUS_OK);
    assert_int_equal(record_table_visit(&records, 0, 9, count_record, &count), STATUS_FAILED);
    assert_string_equal(connection->error.state, "XX001");
    assert_int_equal(count, 1);
    arena_release(&arena);
}

static void an_id_that_leads_nowhere_is_refused(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    Arena arena = {.context = &connection->context};
    sql_execute(connection, "BEGIN; CREATE TABLE p (a int) PARTITION BY LIST (a);"
                            "CREATE TABLE part PARTITION OF p DEFAULT;"
                            "CREATE MATERIALIZED VIEW v AS TABLE p");
    const Catalog *catalog = catalog_current(connection->catalog);
    const Relation *view = catalog_find(catalog, "public", "v");
    assert_true(catalog_has_sound_links(catalog));
    assert_int_equal(view_check_record(&arena, catalog, view), STATUS_OK);

    Catalog *damaged;
    assert_int_equal(catalog_copy(arena.context, connection->database->catalogs, catalog, &damaged),
                     STATUS_OK);
    const Relation *partition = catalog_find(damaged, "public", "part");
    catalog_remove(damaged, partition);
    relation_release((void *)partition);
    assert_false(catalog_has_sound_links(damaged));
    assert_int_equal(view_check_record(&arena, damaged, view), STATUS_FAILED);
    catalog_release(damaged);
    arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {SQL_TEST(storage_of_another_shape_is_refused),
                                       SQL_TEST(an_id_that_leads_nowhere_is_refused),
                                       SQL_TEST(a_row_that_is_no_record_is_refused)};
    return UNIT_RUN(tests);
}
