// The tables of pg_catalog that describe relations, their columns, indexes and constraints.
#include "api/define/define.h"
#include "api/reference/foreign_key.h"
#include "api/system/definition.h"
#include "api/system/table.h"

typedef void RelationLister(Listing *listing, const Relation *relation);

static void list_each(Listing *listing, RelationLister *list) {
    RelationList relations = catalog_relations(listing->catalog);
    LIST_EACH (relation, relations) {
        if (relation_is_listed(*relation)) list(listing, *relation);
    }
}

static const char *expression_cell(Listing *listing, const Expression *expression) {
    if (!expression) return NULL;
    Buffer sql = listing_buffer(listing);
    print_stored_expression(&sql, expression);
    return listing_text(listing, &sql);
}

// Positions as an array of attribute numbers, which count from one.
static const char *attributes_cell(Listing *listing, NumberList positions) {
    Buffer array = listing_buffer(listing);
    buffer_append_byte(&array, '{');
    LIST_EACH (position, positions)
        buffer_format(&array, "%s%u", position == positions.items ? "" : ",", *position + 1);
    buffer_append_byte(&array, '}');
    return listing_text(listing, &array);
}

// An expression has the position before the first, which makes its attribute number zero.
static NumberList key_positions(Listing *listing, const IndexDefinition *index) {
    NumberList positions = {0};
    LIST_EACH (key, index->layout.keys) {
        uint32_t position = key->expression->kind == EXPRESSION_COLUMN
                                ? stored_column_position(key->expression->column.id)
                                : UINT32_MAX;
        listing_try(listing, LIST_APPEND(listing->task.arena, &positions, position));
    }
    return positions;
}

// ---- pg_class ----

static bool takes_part_in_foreign_key(const Catalog *catalog, const Relation *relation) {
    if (relation->foreign_keys.count > 0) return true;
    RelationList relations =
        catalog_has_foreign_keys(catalog) ? catalog_relations(catalog) : (RelationList){0};
    LIST_EACH (other, relations) {
        LIST_EACH (key, (*other)->foreign_keys) {
            if (key->referenced == relation->id || key->referenced == relation->bound.parent)
                return true;
        }
    }
    return false;
}

static void list_class(Listing *listing, const Relation *relation) {
    static const char *const kinds[] = {[RELATION_TABLE] = "r",
                                        [RELATION_PARTITIONED] = "p",
                                        [RELATION_VIEW] = "v",
                                        [RELATION_MATERIALIZED_VIEW] = "m",
                                        [RELATION_SEQUENCE] = "S"};
    int64_t schema = schema_oid(listing->catalog, relation->schema);
    const char *persistence = relation->is_temporary ? "t" : "p";
    uint64_t rows = relation->table ? table_row_count(relation->table) : 0;
    uint32_t column_count = 0;
    LIST_EACH (column, relation->columns) column_count += !column->is_hidden;
    // psql looks for foreign keys only where there are triggers, as PostgreSQL enforces them so.
    LIST_ROW(listing, NUMBER(relation->id), TEXT(relation->name), NUMBER(schema),
             NUMBER(relation->table ? HEAP_OID : 0), NUMBER(rows),
             NUMBER(relation->indexes.count > relation->is_clustered), TEXT(persistence),
             TEXT(kinds[relation->kind]), NUMBER(column_count), NUMBER(relation->checks.count),
             NUMBER(takes_part_in_foreign_key(listing->catalog, relation)),
             NUMBER(relation->partitioning.children.count > 0), NUMBER(relation->bound.parent != 0),
             TEXT(relation->bound.parent ? relation->bound.sql : NULL));
    LIST_EACH (index, relation->indexes) {
        if (!index_is_listed(relation, index)) continue;
        LIST_ROW(listing, NUMBER(index->id), TEXT(index->layout.name), NUMBER(schema),
                 NUMBER(BTREE_OID), NUMBER(rows), NUMBER(false), TEXT(persistence),
                 TEXT(relation->table ? "i" : "I"),
                 NUMBER(index->layout.keys.count + index->layout.included.count), NUMBER(0),
                 NUMBER(false), NUMBER(relation->partitioning.children.count > 0),
                 NUMBER(index->parent != 0), TEXT(NULL));
    }
}

static void list_classes(Listing *listing) {
    SystemRelation system;
    for (size_t i = 0; system_relation_at(i, &system); i++)
        LIST_ROW(listing, NUMBER(system.oid), TEXT(system.name),
                 NUMBER(schema_oid(listing->catalog, system.schema)), NUMBER(0), NUMBER(-1),
                 NUMBER(false), TEXT("p"), TEXT(system.table ? "r" : "v"), NUMBER(0), NUMBER(0),
                 NUMBER(false), NUMBER(false), NUMBER(false), TEXT(NULL));
    list_each(listing, list_class);
}

// ---- pg_attribute and pg_attrdef ----

static void list_attribute(Listing *listing, RelationId id, uint32_t position,
                           const ColumnDefinition *column) {
    static const char *const identities[] = {
        [IDENTITY_NONE] = "", [IDENTITY_BY_DEFAULT] = "d", [IDENTITY_ALWAYS] = "a"};
    Type type = column->type;
    LIST_ROW(listing, NUMBER(id), TEXT(column->name), NUMBER(type_oid(type)),
             NUMBER(type_stored_size(type)), NUMBER(position + 1), NUMBER(type_modifier(type)),
             NUMBER(type.kind == TYPE_ARRAY), TEXT(type_stored_size(type) < 0 ? "x" : "p"),
             NUMBER(column->is_not_null), NUMBER(column->default_value && !column->identity),
             TEXT(identities[column->identity]), TEXT(column->is_generated ? "s" : ""),
             NUMBER(collation_oid(type)));
}

static void list_index_attributes(Listing *listing, const Relation *relation,
                                  const IndexDefinition *index) {
    uint32_t position = 0;
    LIST_EACH (key, index->layout.keys) {
        const Expression *value = key->expression;
        bool is_named = value->kind == EXPRESSION_CALL && ascii_is_letter(value->function->name[0]);
        const char *name =
            value->kind == EXPRESSION_COLUMN
                ? relation->columns.items[stored_column_position(value->column.id)].name
            : is_named ? value->function->name
                       : "expr";
        list_attribute(listing, index->id, position++, &(ColumnDefinition){name, value->type});
    }
    LIST_EACH (included, index->layout.included) {
        const ColumnDefinition *column = &relation->columns.items[*included];
        list_attribute(listing, index->id, position++,
                       &(ColumnDefinition){column->name, column->type});
    }
}

static void list_own_attributes(Listing *listing, const Relation *relation) {
    for (uint32_t i = 0; i < relation->columns.count && !relation->columns.items[i].is_hidden;
         i++) {
        ColumnDefinition column = relation->columns.items[i];
        column.is_not_null &= !relation->query_sql;
        list_attribute(listing, relation->id, i, &column);
    }
    LIST_EACH (index, relation->indexes) {
        if (index_is_listed(relation, index)) list_index_attributes(listing, relation, index);
    }
}

static void list_attributes(Listing *listing) {
    SystemRelation system;
    for (size_t i = 0; system_relation_at(i, &system) && system.table; i++) {
        TableSource source = {&system.table->function};
        listing_try(listing, system_table_bind(listing->task.arena, &source));
        for (uint32_t j = 0; j < source.types.count; j++)
            list_attribute(listing, system.oid, j,
                           &(ColumnDefinition){source.names.items[j], source.types.items[j]});
    }
    list_each(listing, list_own_attributes);
}

static void list_own_defaults(Listing *listing, const Relation *relation) {
    LIST_EACH (column, relation->columns) {
        if (!column->default_value || column->identity) continue;
        LIST_ROW(listing, NUMBER(listing->rows.row_count + 1), NUMBER(relation->id),
                 NUMBER(column - relation->columns.items + 1),
                 TEXT(expression_cell(listing, column->default_value)));
    }
}

static void list_defaults(Listing *listing) { list_each(listing, list_own_defaults); }

// ---- pg_index and pg_constraint ----

static void list_index(Listing *listing, const Relation *relation, const IndexDefinition *index) {
    const IndexLayout *layout = &index->layout;
    NumberList positions = key_positions(listing, index);
    listing_try(listing, LIST_EXTEND(listing->task.arena, &positions, layout->included));
    Buffer options = listing_buffer(listing), expressions = listing_buffer(listing);
    LIST_EACH (key, layout->keys) {
        buffer_format(&options, "%c%d", key == layout->keys.items ? '{' : ',',
                      key->direction.is_descending | key->direction.nulls_first << 1);
        if (key->expression->kind == EXPRESSION_COLUMN) continue;
        if (expressions.size > 0) buffer_print(&expressions, ", ");
        expression_print(&expressions, key->expression);
    }
    buffer_append_byte(&options, '}');
    const char *computed = listing_text(listing, &expressions);
    LIST_ROW(listing, NUMBER(index->id), NUMBER(relation->id), NUMBER(positions.count),
             NUMBER(layout->keys.count), NUMBER(layout->is_unique), NUMBER(layout->nulls_collide),
             NUMBER(index->is_primary), TEXT(attributes_cell(listing, positions)),
             TEXT(listing_text(listing, &options)), TEXT(computed && *computed ? computed : NULL),
             TEXT(expression_cell(listing, layout->predicate)));
}

static void list_own_indexes(Listing *listing, const Relation *relation) {
    LIST_EACH (index, relation->indexes) {
        if (index_is_listed(relation, index)) list_index(listing, relation, index);
    }
}

static void list_indexes(Listing *listing) { list_each(listing, list_own_indexes); }

static void list_foreign_key(Listing *listing, const Relation *relation, const ForeignKey *key) {
    static const char *const actions[] = {"a", "r", "c", "n", "d"};
    RelationId index = 0, parent = 0;
    LIST_EACH (each, catalog_relation(listing->catalog, key->referenced)->indexes) {
        if (!index && index_makes_unique(each, key->referenced_columns)) index = each->id;
    }
    if (foreign_key_is_inherited(listing->catalog, relation, key)) {
        LIST_EACH (each, catalog_relation(listing->catalog, relation->bound.parent)->foreign_keys) {
            if (name_equal(each->name, key->name)) parent = each->id;
        }
    }
    LIST_ROW(listing, NUMBER(key->id), TEXT(key->name),
             NUMBER(schema_oid(listing->catalog, relation->schema)), TEXT("f"),
             NUMBER(relation->id), NUMBER(index), NUMBER(parent), NUMBER(key->referenced),
             TEXT(actions[key->on_update]), TEXT(actions[key->on_delete]),
             TEXT(key->matches_full ? "f" : "s"), TEXT(attributes_cell(listing, key->columns)),
             TEXT(attributes_cell(listing, key->referenced_columns)), TEXT(NULL));
}

static void list_own_constraints(Listing *listing, const Relation *relation) {
    int64_t schema = schema_oid(listing->catalog, relation->schema);
    LIST_EACH (index, relation->indexes) {
        if (!index->is_constraint || !index_is_listed(relation, index)) continue;
        LIST_ROW(listing, NUMBER(index->id), TEXT(index->layout.name), NUMBER(schema),
                 TEXT(index->is_primary ? "p" : "u"), NUMBER(relation->id), NUMBER(index->id),
                 NUMBER(index->parent), NUMBER(0), TEXT(" "), TEXT(" "), TEXT(" "),
                 TEXT(attributes_cell(listing, key_positions(listing, index))), TEXT(NULL),
                 TEXT(NULL));
    }
    LIST_EACH (check, relation->checks) {
        NumberList positions = {0};
        for (uint32_t i = 0; i < relation->columns.count; i++) {
            if (expression_reads_position(check->condition, i))
                listing_try(listing, LIST_APPEND(listing->task.arena, &positions, i));
        }
        LIST_ROW(listing, NUMBER(check->id), TEXT(check->name), NUMBER(schema), TEXT("c"),
                 NUMBER(relation->id), NUMBER(0), NUMBER(0), NUMBER(0), TEXT(" "), TEXT(" "),
                 TEXT(" "), TEXT(attributes_cell(listing, positions)), TEXT(NULL),
                 TEXT(expression_cell(listing, check->condition)));
    }
    LIST_EACH (key, relation->foreign_keys) list_foreign_key(listing, relation, key);
}

static void list_constraints(Listing *listing) { list_each(listing, list_own_constraints); }

// ---- The rest ----

static void list_own_parents(Listing *listing, const Relation *relation) {
    if (relation->bound.parent)
        LIST_ROW(listing, NUMBER(relation->id), NUMBER(relation->bound.parent));
    LIST_EACH (index, relation->indexes) {
        if (index->parent) LIST_ROW(listing, NUMBER(index->id), NUMBER(index->parent));
    }
}

static void list_parents(Listing *listing) { list_each(listing, list_own_parents); }

static void list_partitioning(Listing *listing, const Relation *relation) {
    static const char *const methods[] = {"r", "l", "h"};
    if (relation->kind != RELATION_PARTITIONED) return;
    RelationId default_partition = 0;
    LIST_EACH (child, relation->partitioning.children) {
        if (catalog_relation(listing->catalog, *child)->bound.is_default)
            default_partition = *child;
    }
    IndexDefinition keys = {0};
    LIST_EACH (key, relation->partitioning.keys)
        listing_try(listing, LIST_APPEND(listing->task.arena, &keys.layout.keys, (IndexKey){*key}));
    LIST_ROW(listing, NUMBER(relation->id), TEXT(methods[relation->partitioning.method]),
             NUMBER(keys.layout.keys.count), NUMBER(default_partition),
             TEXT(attributes_cell(listing, key_positions(listing, &keys))));
}

static void list_partitioned(Listing *listing) { list_each(listing, list_partitioning); }

static void list_sequence(Listing *listing, const Relation *relation) {
    const Sequence *sequence = &relation->sequence;
    if (relation->kind != RELATION_SEQUENCE) return;
    int64_t last;
    bool is_used = sequence_peek(listing->task.connection->catalog, relation, &last);
    LIST_ROW(listing, NUMBER(relation->id), NUMBER(type_oid(sequence->type)),
             NUMBER(sequence->start), NUMBER(sequence->increment), NUMBER(sequence->maximum),
             NUMBER(sequence->minimum), NUMBER(sequence->cycles), NUMBER_IF(is_used, last));
}

static void list_sequences(Listing *listing) { list_each(listing, list_sequence); }

static void list_own_dependencies(Listing *listing, const Relation *relation) {
    if (relation->kind == RELATION_SEQUENCE && relation->owner) {
        uint32_t column = relation->sequence.owner_column;
        bool is_identity =
            catalog_relation(listing->catalog, relation->owner)->columns.items[column - 1].identity;
        LIST_ROW(listing, NUMBER(relation->id), NUMBER(relation->owner), NUMBER(column),
                 TEXT(is_identity ? "i" : "a"));
    }
    LIST_EACH (id, relation->dependencies)
        LIST_ROW(listing, NUMBER(relation->id), NUMBER(*id), NUMBER(0), TEXT("n"));
}

static void list_dependencies(Listing *listing) { list_each(listing, list_own_dependencies); }

static void list_own_comments(Listing *listing, const Relation *relation) {
    if (relation->comment)
        LIST_ROW(listing, NUMBER(relation->id), NUMBER(0), TEXT(relation->comment));
    LIST_EACH (column, relation->columns) {
        if (column->comment)
            LIST_ROW(listing, NUMBER(relation->id), NUMBER(column - relation->columns.items + 1),
                     TEXT(column->comment));
    }
}

static void list_comments(Listing *listing) { list_each(listing, list_own_comments); }

const SystemTable relation_tables[] = {
    SYSTEM_TABLE("pg_class",
                 "oid oid, relname name, relnamespace oid, reltype oid = 0, reloftype oid = 0, "
                 "relowner oid = 10, relam oid, relfilenode oid = 0, reltablespace oid = 0, "
                 "relpages int4 = 0, reltuples float4, relallvisible int4 = 0, "
                 "reltoastrelid oid = 0, relhasindex bool, relisshared bool = f, "
                 "relpersistence \"char\", relkind \"char\", relnatts int2, relchecks int2, "
                 "relhasrules bool = f, relhastriggers bool, relhassubclass bool, "
                 "relrowsecurity bool = f, relforcerowsecurity bool = f, relispopulated bool = t, "
                 "relreplident \"char\" = d, relispartition bool, relacl text[] = null, "
                 "reloptions text[] = null, relpartbound text",
                 list_classes, 1259),
    SYSTEM_TABLE("pg_attribute",
                 "attrelid oid, attname name, atttypid oid, attlen int2, attnum int2, "
                 "atttypmod int4, attndims int2, attstorage \"char\", attcompression \"char\" =, "
                 "attnotnull bool, atthasdef bool, atthasmissing bool = f, attidentity \"char\", "
                 "attgenerated \"char\", attisdropped bool = f, attislocal bool = t, "
                 "attinhcount int2 = 0, attcollation oid, attstattarget int2 = null, "
                 "attacl text[] = null, attoptions text[] = null, attfdwoptions text[] = null",
                 list_attributes, 1249),
    SYSTEM_TABLE("pg_attrdef", "oid oid, adrelid oid, adnum int2, adbin text", list_defaults, 2604),
    SYSTEM_TABLE("pg_index",
                 "indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool, "
                 "indnullsnotdistinct bool, indisprimary bool, indisexclusion bool = f, "
                 "indimmediate bool = t, indisclustered bool = f, indisvalid bool = t, "
                 "indcheckxmin bool = f, indisready bool = t, indislive bool = t, "
                 "indisreplident bool = f, indkey int2vector, indcollation oid[] = {}, "
                 "indclass oid[] = {}, indoption int2vector, indexprs text, indpred text",
                 list_indexes, 2610),
    SYSTEM_TABLE(
        "pg_constraint",
        "oid oid, conname name, connamespace oid, contype \"char\", condeferrable bool = f, "
        "condeferred bool = f, conenforced bool = t, convalidated bool = t, conrelid oid, "
        "contypid oid = 0, conindid oid, conparentid oid, confrelid oid, "
        "confupdtype \"char\", confdeltype \"char\", confmatchtype \"char\", "
        "conislocal bool = t, coninhcount int2 = 0, connoinherit bool = f, "
        "conperiod bool = f, conkey int2[], confkey int2[], conbin text",
        list_constraints, 2606),
    SYSTEM_TABLE("pg_inherits",
                 "inhrelid oid, inhparent oid, inhseqno int4 = 1, inhdetachpending bool = f",
                 list_parents, 2611),
    SYSTEM_TABLE(
        "pg_partitioned_table",
        "partrelid oid, partstrat \"char\", partnatts int2, partdefid oid, partattrs int2vector",
        list_partitioned, 3350),
    SYSTEM_TABLE("pg_sequence",
                 "seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, "
                 "seqmin int8, seqcache int8 = 1, seqcycle bool, seqlast int8",
                 list_sequences, 2224),
    SYSTEM_TABLE("pg_depend",
                 "classid oid = 1259, objid oid, objsubid int4 = 0, refclassid oid = 1259, "
                 "refobjid oid, refobjsubid int4, deptype \"char\"",
                 list_dependencies, 2608),
    SYSTEM_TABLE("pg_description",
                 "objoid oid, classoid oid = 1259, objsubid int4, description text", list_comments,
                 2609),
    {{NULL}},
};
