// The freshet program: its arguments, and the way to the shell, the server and the checker.
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server.h"
#include "shell.h"

enum { EXIT_USAGE = 2 };
enum { OPTION_CSV = 256, OPTION_JSON };

static const char usage[] =
    "Usage: freshet [DATABASE] [OPTION]...\n"
    "       freshet serve DATABASE [--host HOST] [--port PORT] [--allow-dir DIRECTORY]...\n"
    "       freshet check DATABASE\n"
    "\n"
    "Runs SQL on the database in the directory DATABASE, or in memory if none is given.\n"
    "Without -c or -f, it reads standard input. Off a terminal, it stops at the first error.\n"
    "\n"
    "  -c, --command SQL        run the statements, which commit together\n"
    "  -f, --file FILE          run a script; - is standard input\n"
    "      --csv                print results as CSV\n"
    "      --json               print results as JSON\n"
    "  -A, --no-align           print results with no alignment\n"
    "  -F, --field-separator S  separate unaligned values with S, in place of |\n"
    "  -x, --expanded           print each value on a line of its own\n"
    "  -t, --tuples-only        print only the rows\n"
    "  -q, --quiet              print no command tags or greeting\n"
    "  -V, --version            print the version\n"
    "  -h, --help               print this help\n";

static const struct option long_options[] = {
    {"command", required_argument, NULL, 'c'}, {"file", required_argument, NULL, 'f'},
    {"csv", no_argument, NULL, OPTION_CSV},    {"json", no_argument, NULL, OPTION_JSON},
    {"no-align", no_argument, NULL, 'A'},      {"field-separator", required_argument, NULL, 'F'},
    {"expanded", no_argument, NULL, 'x'},      {"tuples-only", no_argument, NULL, 't'},
    {"quiet", no_argument, NULL, 'q'},         {"version", no_argument, NULL, 'V'},
    {"help", no_argument, NULL, 'h'},          {NULL},
};

typedef struct {
    bool (*run)(Shell *shell, const char *argument);
    const char *argument;
} Action;

typedef struct {
    const char *path;
    Action *actions;
    size_t action_count;
    bool is_check;
} Request;

static int misuse(void) {
    (void)fputs("Try \"freshet --help\" for more information.\n", stderr);
    return EXIT_USAGE;
}

// Returns the exit status if there is nothing more to do, and otherwise -1.
static int read_arguments(int argc, char **argv, Shell *shell, Request *request) {
    request->is_check = argc > 1 && strcmp(argv[1], "check") == 0;
    optind += request->is_check;
    for (int option;
         (option = getopt_long(argc, argv, "c:f:AF:xtqVh", long_options, NULL)) != -1;) {
        switch (option) {
        case 'c':
        case 'f':
            request->actions[request->action_count++] =
                (Action){option == 'c' ? shell_run_argument : shell_run_file, optarg};
            break;
        case OPTION_CSV: shell->style.layout = LAYOUT_CSV; break;
        case OPTION_JSON: shell->style.layout = LAYOUT_JSON; break;
        case 'A': shell->style.layout = LAYOUT_UNALIGNED; break;
        case 'F': shell->style.field_separator = optarg; break;
        case 'x': shell->style.is_expanded = true; break;
        case 't': shell->style.is_tuples_only = true; break;
        case 'q': shell->is_quiet = true; break;
        case 'V': return printf("freshet %s\n", freshet_version()) < 0;
        case 'h': return fputs(usage, stdout) < 0;
        default: return misuse();
        }
    }
    if (optind < argc) request->path = argv[optind++];
    if (optind < argc) {
        shell_complain("unexpected argument \"%s\"; give SQL with -c", argv[optind]);
        return misuse();
    }
    if (!request->is_check || (request->path && request->action_count == 0)) return -1;
    shell_complain("check takes a database, and nothing else");
    return misuse();
}

static bool converse(Shell *shell, const char *path) {
    if (!shell->is_quiet) {
        printf("Freshet %s%s. Type \\? for help.\n", freshet_version(),
               path ? "" : ", with a database in memory");
    }
    Script script = {.editor = editor_open()};
    bool is_fine = shell_run_script(shell, &script);
    editor_close(script.editor);
    return is_fine;
}

static bool serve_request(Shell *shell, const Request *request) {
    if (request->is_check) {
        if (freshet_check(shell->connection) != FRESHET_OK)
            return shell_report_failure(shell, NULL);
        return shell->is_quiet || puts("ok") >= 0;
    }
    for (size_t i = 0; i < request->action_count && !shell->is_quitting; i++)
        if (!request->actions[i].run(shell, request->actions[i].argument)) return false;
    if (request->action_count > 0) return true;
    return isatty(STDIN_FILENO) && shell->style.is_terminal ? converse(shell, request->path)
                                                            : shell_run_file(shell, "-");
}

static bool report_and_free(const FreshetError *error) {
    shell_report(NULL, checked((void *)error), NULL);
    freshet_error_free(error);
    return false;
}

static bool run(Shell *shell, const Request *request) {
    const char *options[] = {"create", request->is_check ? "off" : "on", NULL};
    FreshetDatabase *database;
    const FreshetError *error;
    if (freshet_open(request->path, options, &database, &error) != FRESHET_OK)
        return report_and_free(error);
    freshet_connect(database, &shell->connection);
    freshet_on_notice(checked(shell->connection), shell_report_notice, shell);
    watch_start(shell->connection, isatty(STDERR_FILENO) && !shell->is_quiet);
    bool is_fine = serve_request(shell, request);
    watch_stop();
    if (is_fine && freshet_transaction_status(shell->connection) != FRESHET_IDLE)
        shell_complain("the open transaction is rolled back");
    freshet_disconnect(shell->connection);
    return freshet_close(database, &error) == FRESHET_OK ? is_fine : report_and_free(error);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "serve") == 0) return server_main(argc - 1, argv + 1);
    Shell shell = {.style = {.is_terminal = isatty(STDOUT_FILENO), .field_separator = "|"}};
    Request request = {.actions = checked(calloc((size_t)argc + 1, sizeof(Action)))};
    int status = read_arguments(argc, argv, &shell, &request);
    if (status < 0) status = run(&shell, &request) ? EXIT_SUCCESS : EXIT_FAILURE;
    free(request.actions);
    return status;
}
