// The tables of pg_catalog about the database as a whole, and those of features that Freshet lacks,
// which clients join with all the same.
#include "api/system/table.h"

static void list_schemas(Listing *listing) {
    LIST_ROW(listing, NUMBER(CATALOG_SCHEMA_OID), TEXT("pg_catalog"));
    LIST_ROW(listing, NUMBER(INFORMATION_SCHEMA_OID), TEXT("information_schema"));
    SchemaList schemas = catalog_schemas(listing->catalog);
    LIST_EACH (schema, schemas) LIST_ROW(listing, NUMBER(schema->id), TEXT(schema->name));
}

static const char *type_category(Type type) {
    if (type.kind == TYPE_UNKNOWN) return "X";
    if (type.kind == TYPE_BOOLEAN) return "B";
    if (type_is_number(type)) return "N";
    if (type_is_text(type)) return "S";
    if (type.kind == TYPE_INTERVAL) return "T";
    return type.kind >= TYPE_DATE && type.kind <= TYPE_TIME ? "D" : "U";
}

static void list_array_type(Listing *listing, const char *name, Type type) {
    listing_try(listing, ALLOCATED(name));
    LIST_ROW(listing, NUMBER(type_oid(type)), TEXT(name), NUMBER(-1), NUMBER(false), TEXT("b"),
             TEXT("A"), TEXT(","), NUMBER(type_oid(type_element(type))), NUMBER(0),
             NUMBER(ARRAY_INPUT_OID), NUMBER(collation_oid(type)));
}

static void list_types(Listing *listing) {
    TypeListing each;
    for (size_t i = 0; type_list(i, &each); i++) {
        Type type = each.type, array = type_array_of(type);
        bool is_pseudo = type.kind == TYPE_UNKNOWN;
        int32_t size = type_stored_size(type);
        LIST_ROW(listing, NUMBER(type_oid(type)), TEXT(each.name), NUMBER(size),
                 NUMBER(size > 0 && size <= 8), TEXT(is_pseudo ? "p" : "b"),
                 TEXT(type_category(type)), TEXT(","), NUMBER(0),
                 NUMBER(is_pseudo ? 0 : type_oid(array)), NUMBER(0), NUMBER(collation_oid(type)));
        if (!is_pseudo)
            list_array_type(listing, arena_format(listing->task.arena, "_%s", each.name), array);
    }
    list_array_type(listing, "int2vector", type_int2vector());
}

static void list_database(Listing *listing) { LIST_ROW(listing, TEXT(DATABASE_NAME)); }

// Whoever asks is the one user, who owns everything.
static void list_user(Listing *listing) {
    LIST_ROW(listing,
             TEXT(listing->task.connection->settings.values[SETTING_SESSION_AUTHORIZATION]->text));
}

static void list_access_methods(Listing *listing) {
    LIST_ROW(listing, NUMBER(HEAP_OID), TEXT("heap"), TEXT("t"));
    LIST_ROW(listing, NUMBER(BTREE_OID), TEXT("btree"), TEXT("i"));
}

static void list_collations(Listing *listing) {
    LIST_ROW(listing, NUMBER(DEFAULT_COLLATION_OID), TEXT("default"));
    LIST_ROW(listing, NUMBER(950), TEXT("C"));
    LIST_ROW(listing, NUMBER(951), TEXT("POSIX"));
}

static void list_tablespace(Listing *listing) { LIST_ROW(listing, TEXT("pg_default")); }

const SystemTable cluster_tables[] = {
    SYSTEM_TABLE("pg_namespace", "oid oid, nspname name, nspowner oid = 10, nspacl text[] = null",
                 list_schemas, 2615),
    SYSTEM_TABLE("pg_type",
                 "oid oid, typname name, typnamespace oid = 11, typowner oid = 10, typlen int2, "
                 "typbyval bool, typtype \"char\", typcategory \"char\", typispreferred bool = f, "
                 "typisdefined bool = t, typdelim \"char\", typrelid oid = 0, typelem oid, "
                 "typarray oid, typinput regproc, typoutput regproc = 0, typreceive regproc = 0, "
                 "typsend regproc = 0, typnotnull bool = f, typbasetype oid = 0, "
                 "typtypmod int4 = -1, typndims int4 = 0, typcollation oid, "
                 "typdefault text = null, typacl text[] = null",
                 list_types, 1247),
    SYSTEM_TABLE("pg_database",
                 "oid oid = 5, datname name, datdba oid = 10, encoding int4 = 6, "
                 "datlocprovider \"char\" = c, datistemplate bool = f, datallowconn bool = t, "
                 "datconnlimit int4 = -1, dattablespace oid = 1663, datcollate text = C, "
                 "datctype text = C, datlocale text = null, daticulocale text = null, "
                 "daticurules text = null, datacl text[] = null",
                 list_database, 1262),
    SYSTEM_TABLE(
        "pg_roles",
        "rolname name, rolsuper bool = t, rolinherit bool = t, rolcreaterole bool = f, "
        "rolcreatedb bool = f, rolcanlogin bool = t, rolreplication bool = f, "
        "rolconnlimit int4 = -1, rolpassword text = null, rolvaliduntil timestamptz = null, "
        "rolbypassrls bool = f, rolconfig text[] = null, oid oid = 10",
        list_user),
    SYSTEM_TABLE("pg_am", "oid oid, amname name, amtype \"char\"", list_access_methods, 2601),
    SYSTEM_TABLE("pg_collation",
                 "oid oid, collname name, collnamespace oid = 11, collowner oid = 10, "
                 "collprovider \"char\" = c, collisdeterministic bool = t, collencoding int4 = -1",
                 list_collations, 3456),
    SYSTEM_TABLE("pg_tablespace",
                 "oid oid = 1663, spcname name, spcowner oid = 10, spcacl text[] = null",
                 list_tablespace, 1213),

    SYSTEM_TABLE("pg_auth_members", "roleid oid, member oid, grantor oid, admin_option bool", NULL,
                 1261),
    SYSTEM_TABLE("pg_enum", "oid oid, enumtypid oid, enumsortorder float4, enumlabel name", NULL,
                 3501),
    SYSTEM_TABLE("pg_extension",
                 "oid oid, extname name, extowner oid, extnamespace oid, extversion text", NULL,
                 3079),
    SYSTEM_TABLE("pg_foreign_table", "ftrelid oid, ftserver oid, ftoptions text[]", NULL, 3118),
    SYSTEM_TABLE(
        "pg_opclass",
        "oid oid, opcmethod oid, opcname name, opcnamespace oid, opcintype oid, opcdefault bool",
        NULL, 2616),
    SYSTEM_TABLE("pg_policy",
                 "oid oid, polname name, polrelid oid, polcmd \"char\", polpermissive bool, "
                 "polroles oid[], polqual text, polwithcheck text",
                 NULL, 3256),
    SYSTEM_TABLE("pg_proc",
                 "oid oid, proname name, pronamespace oid, proowner oid, prokind \"char\", "
                 "proretset bool, prorettype oid, proargtypes oid[], proallargtypes oid[], "
                 "proargmodes \"char\"[], proargnames text[], prosrc text",
                 NULL, 1255),
    SYSTEM_TABLE("pg_publication", "oid oid, pubname name, pubowner oid, puballtables bool", NULL,
                 6104),
    SYSTEM_TABLE("pg_publication_namespace", "oid oid, pnpubid oid, pnnspid oid", NULL, 6237),
    SYSTEM_TABLE("pg_publication_rel",
                 "oid oid, prpubid oid, prrelid oid, prqual text, prattrs int2vector", NULL, 6106),
    SYSTEM_TABLE("pg_range", "rngtypid oid, rngsubtype oid, rngmultitypid oid", NULL, 3541),
    SYSTEM_TABLE("pg_rewrite",
                 "oid oid, rulename name, ev_class oid, ev_type \"char\", ev_enabled \"char\"",
                 NULL, 2618),
    SYSTEM_TABLE("pg_shdescription", "objoid oid, classoid oid, description text", NULL, 2396),
    SYSTEM_TABLE("pg_statistic_ext",
                 "oid oid, stxrelid oid, stxname name, stxnamespace oid, stxkeys int2vector, "
                 "stxstattarget int2, stxkind \"char\"[]",
                 NULL, 3381),
    SYSTEM_TABLE("pg_trigger",
                 "oid oid, tgrelid oid, tgparentid oid, tgname name, tgenabled \"char\", "
                 "tgisinternal bool, tgconstraint oid",
                 NULL, 2620),
    {{NULL}},
};
