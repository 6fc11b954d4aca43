// Opening and closing a database.
#include <stdlib.h>

#include "api/define/define.h"
#include "base/thread_pool.h"
#include "syntax/parser.h"

const char *freshet_version(void) { return FRESHET_VERSION; }

// It outlives the database's Memory, so it comes straight from the C library.
typedef struct {
    FreshetError view;
    Error error;
} OwnedError;

static const FreshetError out_of_memory = {
    SQLSTATE_OUT_OF_MEMORY, "out of memory", "", "", 0, "ERROR"};

// A NULL error is the lack of memory.
static FreshetResult hand_over(const Error *error, const FreshetError **result) {
    if (!result) return FRESHET_ERROR;
    OwnedError *owned = error ? malloc(sizeof *owned) : NULL;
    if (owned) {
        owned->error = *error;
        owned->view = error_to_public(&owned->error);
    }
    *result = owned ? &owned->view : &out_of_memory;
    return FRESHET_ERROR;
}

void freshet_error_free(const FreshetError *error) {
    if (error != &out_of_memory) free((void *)error);
}

static Status apply_option(FreshetDatabase *database, const char *name, const char *text) {
    Error *error = &database->error;
    SettingId id;
    SettingValue *value;
    TRY(setting_find(error, name, &id));
    if (setting_is_fixed(id) || id == SETTING_TRANSACTION_ISOLATION ||
        id == SETTING_TRANSACTION_READ_ONLY)
        return error_set(error, SQLSTATE_CANNOT_CHANGE_SETTING,
                         "parameter \"%s\" cannot be changed", name);
    TRY(setting_parse(&database->context, id, name, text, &value));
    settings_push(&database->defaults, value);
    if (id == SETTING_MEMORY_LIMIT)
        memory_set_limit(database->embedding.memory, (size_t)value->number);
    return STATUS_OK;
}

static Status apply_options(FreshetDatabase *database, const char *const *options, bool *creates) {
    TRY(settings_create_defaults(&database->context, &database->defaults));
    SizeText limit = setting_format_size((int64_t)MIN(
        MAX(memory_limit(database->embedding.memory), (size_t)1 << 20), (size_t)1 << 50));
    SettingValue *value;
    TRY(setting_parse(&database->context, SETTING_MEMORY_LIMIT, "", limit.text, &value));
    settings_push(&database->defaults, value);
    for (; options && options[0]; options += 2) {
        if (!options[1])
            return error_set(&database->error, SQLSTATE_INVALID_PARAMETER_VALUE,
                             "option \"%s\" has no value", options[0]);
        if (name_equal(options[0], "create"))
            TRY(syntax_option_boolean(&database->error, &(SyntaxOption){options[0], options[1]},
                                      creates));
        else
            TRY(apply_option(database, options[0], options[1]));
    }
    database->context.thread_count = (uint32_t)setting_number(&database->defaults, SETTING_THREADS);
    database->context.cpu_level = (CpuLevel)setting_number(&database->defaults, SETTING_CPU_LEVEL);
    return STATUS_OK;
}

static Status require_database(FreshetDatabase *database, const char *path) {
    bool exists;
    TRY(storage_exists(&database->context, database->embedding.files, path, &exists));
    if (exists) return STATUS_OK;
    return error_set(&database->error, SQLSTATE_UNDEFINED_FILE, "there is no database at \"%s\"",
                     path);
}

static Status check_views(FreshetConnection *connection) {
    Arena arena = {.context = &connection->context};
    block_enter(connection);
    Status status = block_access(connection, ACCESS_CATALOG, "");
    const Catalog *catalog = catalog_current(connection->catalog);
    RelationList relations = status == STATUS_OK ? catalog_relations(catalog) : (RelationList){0};
    LIST_EACH (view, relations) {
        if (status == STATUS_OK && (*view)->kind == RELATION_MATERIALIZED_VIEW &&
            !(*view)->is_building)
            status = view_check_record(&arena, catalog, *view);
    }
    block_rollback(connection);
    arena_release(&arena);
    return status;
}

static Status start(FreshetDatabase *database, const char *path, const char *const *options) {
    Context *context = &database->context;
    bool creates = true;
    TRY(apply_options(database, options, &creates));
    if (path && !*path)
        return error_set(context->error, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "the database's path is empty");
    if (path && !creates) TRY(require_database(database, path));
    TRY(thread_pool_create(context, &context->pool));
    Storage *storage;
    TRY(storage_open(context, database->embedding.files, path, &storage));
    database->storage = storage;
    TRY(catalog_store_open(context, storage, &database->catalogs));
    TRY(view_registry_create(context, &database->views));
    if (freshet_connect(database, &database->keeper) != FRESHET_OK)
        return error_set(context->error, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    if (check_views(database->keeper) == STATUS_OK &&
        abandon_unfinished_views(database->keeper) == STATUS_OK)
        return STATUS_OK;
    database->error = database->keeper->error;
    return STATUS_FAILED;
}

static FreshetResult destroy(FreshetDatabase *database, bool has_failed,
                             const FreshetError **error) {
    FreshetResult result = has_failed ? hand_over(&database->error, error) : FRESHET_OK;
    while (database->connections) freshet_disconnect(database->connections);
    if (database->views) view_registry_destroy(database->views, &database->context);
    catalog_store_close(database->catalogs);
    if (database->storage && storage_close(database->storage, &database->context) != STATUS_OK &&
        !has_failed)
        result = hand_over(&database->error, error);
    if (database->context.pool) thread_pool_destroy(database->context.pool);
    settings_release(&database->defaults);
    pthread_mutex_destroy(&database->lock);
    pthread_mutex_destroy(&database->feed_lock);
    pthread_mutex_destroy(&database->keeper_lock);
    Memory *owned = database->owns_memory ? database->embedding.memory : NULL;
    memory_free(database);
    if (owned) memory_destroy(owned);
    return result;
}

FreshetResult database_open_embedded(const Embedding *embedding, const char *path,
                                     const char *const *options, FreshetDatabase **opened,
                                     const FreshetError **error) {
    *opened = NULL;
    if (error) *error = NULL;
    size_t usual_limit = (memory_physical_size() / 5 * 4) >> 20 << 20;
    Memory *memory = embedding->memory ? embedding->memory : memory_create(usual_limit);
    if (!memory) return hand_over(NULL, error);
    FreshetDatabase *database = memory_allocate_zeroed(memory, sizeof *database, NULL);
    if (!database) {
        if (!embedding->memory) memory_destroy(memory);
        return hand_over(NULL, error);
    }
    database->embedding = *embedding;
    database->embedding.memory = memory;
    if (!embedding->files) database->embedding.files = &posix_file_system;
    database->owns_memory = !embedding->memory;
    database->context = (Context){.memory = memory,
                                  .error = &database->error,
                                  .thread_count = 1,
                                  .files = database->embedding.files,
                                  .session = &database->session};
    pthread_mutex_init(&database->lock, NULL);
    pthread_mutex_init(&database->feed_lock, NULL);
    pthread_mutex_init(&database->keeper_lock, NULL);
    if (start(database, path, options) != STATUS_OK) return destroy(database, true, error);
    *opened = database;
    return FRESHET_OK;
}

FreshetResult freshet_open(const char *path, const char *const *options, FreshetDatabase **database,
                           const FreshetError **error) {
    return database_open_embedded(&(Embedding){0}, path, options, database, error);
}

FreshetResult freshet_close(FreshetDatabase *database, const FreshetError **error) {
    if (error) *error = NULL;
    return database ? destroy(database, false, error) : FRESHET_OK;
}
