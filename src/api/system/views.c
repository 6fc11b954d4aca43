// The system views that are queries over the system tables: information_schema, and a few of
// pg_catalog. They are bound with an empty search path.
#include "api/system/table.h"

#define CATALOG "current_database()"
#define CLASSES "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
#define CONSTRAINTS                                                                         \
    "pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = " \
    "c.relnamespace"
#define TABLE_NAME CATALOG " AS table_catalog, n.nspname AS table_schema, c.relname AS table_name"
#define CONSTRAINT_NAME \
    CATALOG " AS constraint_catalog, n.nspname AS constraint_schema, k.conname AS constraint_name"
#define RULE(code)                                                                  \
    "CASE " code " WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN " \
    "'SET DEFAULT' WHEN 'r' THEN 'RESTRICT' ELSE 'NO ACTION' END"

// clang-format off
const SystemView system_views[] = {
    {"pg_catalog", "pg_tables",
     "SELECT n.nspname AS schemaname, c.relname AS tablename, current_user AS tableowner,"
     "  NULL::name AS tablespace, c.relhasindex AS hasindexes, false AS hasrules,"
     "  c.relhastriggers AS hastriggers, false AS rowsecurity "
     "FROM " CLASSES " WHERE c.relkind IN ('r', 'p')"},
    {"pg_catalog", "pg_views",
     "SELECT n.nspname AS schemaname, c.relname AS viewname, current_user AS viewowner,"
     "  pg_get_viewdef(c.oid) AS definition "
     "FROM " CLASSES " WHERE c.relkind = 'v'"},
    {"pg_catalog", "pg_matviews",
     "SELECT n.nspname AS schemaname, c.relname AS matviewname, current_user AS matviewowner,"
     "  NULL::name AS tablespace, c.relhasindex AS hasindexes, true AS ispopulated,"
     "  pg_get_viewdef(c.oid) AS definition "
     "FROM " CLASSES " WHERE c.relkind = 'm'"},
    {"pg_catalog", "pg_indexes",
     "SELECT n.nspname AS schemaname, t.relname AS tablename, c.relname AS indexname,"
     "  NULL::name AS tablespace, pg_get_indexdef(c.oid) AS indexdef "
     "FROM " CLASSES " JOIN pg_index i ON i.indexrelid = c.oid"
     "  JOIN pg_class t ON t.oid = i.indrelid"},
    {"pg_catalog", "pg_sequences",
     "SELECT n.nspname AS schemaname, c.relname AS sequencename, current_user AS sequenceowner,"
     "  s.seqtypid::regtype AS data_type, s.seqstart AS start_value, s.seqmin AS min_value,"
     "  s.seqmax AS max_value, s.seqincrement AS increment_by, s.seqcycle AS cycle,"
     "  s.seqcache AS cache_size, s.seqlast AS last_value "
     "FROM " CLASSES " JOIN pg_sequence s ON s.seqrelid = c.oid"},
    {"pg_catalog", "pg_user",
     "SELECT rolname AS usename, oid AS usesysid, rolcreatedb AS usecreatedb, rolsuper AS usesuper "
     "FROM pg_roles"},

    {"information_schema", "schemata",
     "SELECT " CATALOG " AS catalog_name, nspname AS schema_name, current_user AS schema_owner "
     "FROM pg_namespace"},
    {"information_schema", "tables",
     "SELECT " TABLE_NAME ","
     "  CASE WHEN c.relpersistence = 't' THEN 'LOCAL TEMPORARY' WHEN c.relkind = 'v' THEN 'VIEW'"
     "    ELSE 'BASE TABLE' END AS table_type,"
     "  CASE WHEN c.relkind = 'v' THEN 'NO' ELSE 'YES' END AS is_insertable_into,"
     "  'NO' AS is_typed "
     "FROM " CLASSES " WHERE c.relkind IN ('r', 'p', 'v')"},
    {"information_schema", "views",
     "SELECT " TABLE_NAME ", pg_get_viewdef(c.oid) AS view_definition, 'NONE' AS check_option,"
     "  'NO' AS is_updatable, 'NO' AS is_insertable_into "
     "FROM " CLASSES " WHERE c.relkind = 'v'"},
    {"information_schema", "columns",
     "SELECT " TABLE_NAME ", a.attname AS column_name, a.attnum::int AS ordinal_position,"
     "  CASE WHEN a.attgenerated = '' THEN d.adbin END AS column_default,"
     "  CASE WHEN a.attnotnull THEN 'NO' ELSE 'YES' END AS is_nullable,"
     "  CASE WHEN t.typelem <> 0 THEN 'ARRAY' ELSE format_type(t.oid, NULL) END AS data_type,"
     "  CASE WHEN t.typname IN ('varchar', 'bpchar') THEN nullif(a.atttypmod, -1) - 4 END"
     "    AS character_maximum_length,"
     "  CASE t.typname WHEN 'int2' THEN 16 WHEN 'int4' THEN 32 WHEN 'int8' THEN 64"
     "    WHEN 'float4' THEN 24 WHEN 'float8' THEN 53"
     "    WHEN 'numeric' THEN (nullif(a.atttypmod, -1) - 4) / 65536 END AS numeric_precision,"
     "  CASE WHEN t.typname = 'numeric' THEN 10 WHEN t.typname ~ '^(int|float)[248]$' THEN 2 END"
     "    AS numeric_precision_radix,"
     "  CASE WHEN t.typname = 'numeric' THEN (nullif(a.atttypmod, -1) - 4) % 65536"
     "    WHEN t.typname ~ '^int[248]$' THEN 0 END AS numeric_scale,"
     "  CASE WHEN t.typname = 'date' THEN 0 WHEN t.typcategory IN ('D', 'T')"
     "    THEN least(nullif(a.atttypmod, -1) % 65536, 6) END AS datetime_precision,"
     "  NULL::name AS collation_name, NULL::name AS domain_name, " CATALOG " AS udt_catalog,"
     "  'pg_catalog'::name AS udt_schema, t.typname AS udt_name,"
     "  CASE WHEN a.attidentity = '' THEN 'NO' ELSE 'YES' END AS is_identity,"
     "  CASE a.attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END"
     "    AS identity_generation,"
     "  CASE WHEN a.attgenerated = '' THEN 'NEVER' ELSE 'ALWAYS' END AS is_generated,"
     "  CASE WHEN a.attgenerated <> '' THEN d.adbin END AS generation_expression,"
     "  CASE WHEN c.relkind = 'v' THEN 'NO' ELSE 'YES' END AS is_updatable "
     "FROM " CLASSES " JOIN pg_attribute a ON a.attrelid = c.oid"
     "  JOIN pg_type t ON t.oid = a.atttypid"
     "  LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum "
     "WHERE c.relkind IN ('r', 'p', 'v')"},
    {"information_schema", "sequences",
     "SELECT " CATALOG " AS sequence_catalog, schemaname AS sequence_schema,"
     "  sequencename AS sequence_name, data_type::text AS data_type,"
     "  start_value::text AS start_value, min_value::text AS minimum_value,"
     "  max_value::text AS maximum_value, increment_by::text AS increment,"
     "  CASE WHEN cycle THEN 'YES' ELSE 'NO' END AS cycle_option "
     "FROM pg_sequences"},
    {"information_schema", "table_constraints",
     "SELECT " CONSTRAINT_NAME ", " TABLE_NAME ","
     "  CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' WHEN 'u' THEN 'UNIQUE'"
     "    WHEN 'f' THEN 'FOREIGN KEY' ELSE 'CHECK' END AS constraint_type,"
     "  'NO' AS is_deferrable, 'NO' AS initially_deferred, 'YES' AS enforced "
     "FROM " CONSTRAINTS},
    {"information_schema", "check_constraints",
     "SELECT " CONSTRAINT_NAME ", k.conbin AS check_clause "
     "FROM " CONSTRAINTS " WHERE k.contype = 'c'"},
    {"information_schema", "key_column_usage",
     "SELECT " CONSTRAINT_NAME ", " TABLE_NAME ", a.attname AS column_name,"
     "  array_position(k.conkey, a.attnum) AS ordinal_position,"
     "  array_position(u.conkey, k.confkey[array_position(k.conkey, a.attnum)])"
     "    AS position_in_unique_constraint "
     "FROM " CONSTRAINTS " JOIN pg_attribute a ON a.attrelid = c.oid"
     "  LEFT JOIN pg_constraint u ON u.oid = k.conindid AND k.contype = 'f' "
     "WHERE k.contype <> 'c' AND a.attnum = ANY (k.conkey)"},
    {"information_schema", "constraint_column_usage",
     "SELECT " TABLE_NAME ", a.attname AS column_name, " CATALOG " AS constraint_catalog,"
     "  s.nspname AS constraint_schema, k.conname AS constraint_name "
     "FROM " CLASSES " JOIN pg_attribute a ON a.attrelid = c.oid"
     "  JOIN pg_constraint k ON c.oid = CASE k.contype WHEN 'f' THEN k.confrelid ELSE k.conrelid END"
     "  JOIN pg_namespace s ON s.oid = k.connamespace "
     "WHERE a.attnum = ANY (coalesce(k.confkey, k.conkey))"},
    {"information_schema", "referential_constraints",
     "SELECT " CONSTRAINT_NAME ", " CATALOG " AS unique_constraint_catalog,"
     "  s.nspname AS unique_constraint_schema, u.conname AS unique_constraint_name,"
     "  CASE k.confmatchtype WHEN 'f' THEN 'FULL' ELSE 'NONE' END AS match_option, "
        RULE("k.confupdtype") " AS update_rule, " RULE("k.confdeltype") " AS delete_rule "
     "FROM " CONSTRAINTS " LEFT JOIN pg_constraint u ON u.oid = k.conindid"
     "  LEFT JOIN pg_namespace s ON s.oid = u.connamespace "
     "WHERE k.contype = 'f'"},
    {NULL},
};
// clang-format on
