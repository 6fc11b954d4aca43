// PostgreSQL's JDBC driver against the schema of schema.sql.
import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

public class Client {
    static void expect(ResultSet rows, String expected, String... columns) throws SQLException {
        StringJoiner text = new StringJoiner("; ");
        while (rows.next()) {
            StringJoiner row = new StringJoiner(" ");
            for (String column : columns) row.add(rows.getString(column));
            text.add(row.toString());
        }
        if (!text.toString().equals(expected)) throw new AssertionError(text + " is not " + expected);
    }

    static void checkMetadata(DatabaseMetaData about) throws SQLException {
        String[] kinds = {"TABLE", "VIEW", "MATERIALIZED VIEW"};
        expect(about.getTables(null, "public", "%s", kinds),
               "totals null; customers null; early_events null; orders What was bought; names null",
               "TABLE_NAME", "REMARKS");
        expect(about.getColumns(null, "public", "customers", "%e%"),
               "name varchar 40 NO; score numeric 10 YES",
               "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "IS_NULLABLE");
        expect(about.getColumns(null, null, "%rs", "id"), "serial YES; int8 YES", "TYPE_NAME",
               "IS_AUTOINCREMENT");
        expect(about.getPrimaryKeys(null, "public", "orders"), "id 1 orders_pkey", "COLUMN_NAME",
               "KEY_SEQ", "PK_NAME");
        expect(about.getImportedKeys(null, "public", "orders"), "customers id customer 0",
               "PKTABLE_NAME", "PKCOLUMN_NAME", "FKCOLUMN_NAME", "DELETE_RULE");
        expect(about.getIndexInfo(null, "public", "orders", false, false), "id A; customer A; total D",
               "COLUMN_NAME", "ASC_OR_DESC");
        expect(about.getSchemas(), "information_schema; pg_catalog; public", "TABLE_SCHEM");
        expect(about.getCatalogs(), "freshet", "TABLE_CAT");
        if (!about.getTypeInfo().next()) throw new AssertionError("no types");
    }

    static void checkStatements(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        PreparedStatement add = connection.prepareStatement(
            "INSERT INTO customers (name, score, tags) VALUES (?, ?, ?)", new String[] {"id"});
        for (int i = 1; i <= 8; i++) {
            add.setString(1, "name " + i);
            add.setBigDecimal(2, new BigDecimal(i + ".25"));
            add.setArray(3, connection.createArrayOf("text", new String[] {"x"}));
            add.addBatch();
        }
        add.executeBatch();
        expect(add.getGeneratedKeys(), "1; 2; 3; 4; 5; 6; 7; 8", "id");
        Savepoint savepoint = connection.setSavepoint();
        connection.createStatement().executeUpdate("DELETE FROM customers");
        connection.rollback(savepoint);
        connection.commit();

        // After five runs, the driver names the statement and asks for binary values.
        PreparedStatement query = connection.prepareStatement(
            "SELECT id, score, tags FROM customers WHERE id > ? AND now() > ? ORDER BY id");
        query.setFetchSize(2);
        query.setInt(1, 5);
        query.setTimestamp(2, new Timestamp(0));
        for (int i = 0; i < 7; i++) expect(query.executeQuery(), "6 6.25; 7 7.25; 8 8.25", "id", "score");
        ResultSetMetaData columns = query.getMetaData();
        if (columns.getScale(2) != 2 || !columns.getColumnTypeName(3).equals("_text"))
            throw new AssertionError("wrong description");
    }

    public static void main(String[] arguments) throws SQLException {
        String address = "jdbc:postgresql://127.0.0.1:" + arguments[0] + "/freshet?user=anyone";
        try (Connection connection = DriverManager.getConnection(address)) {
            checkMetadata(connection.getMetaData());
            checkStatements(connection);
        }
        System.out.println("ok");
    }
}
