// slt/main.c: the runner's command line.
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "slt.h"

static int show_usage(void) {
    (void)fputs("usage: slt [--set NAME=VALUE]... [--disk] [--check] [--show COUNT] FILE...\n",
                stderr);
    return EXIT_FAILURE;
}

static bool add_setting(Options *options, size_t *count, char *setting) {
    char *equals = strchr(setting, '=');
    if (!equals || *count == MOST_SETTINGS) return false;
    *equals = '\0';
    options->settings[2 * *count] = setting;
    options->settings[2 * (*count)++ + 1] = equals + 1;
    return true;
}

static bool read_options(int argc, char **argv, Options *options) {
    static const struct option known[] = {{"set", required_argument, NULL, 's'},
                                          {"disk", no_argument, NULL, 'd'},
                                          {"check", no_argument, NULL, 'c'},
                                          {"show", required_argument, NULL, 'n'},
                                          {0}};
    options->settings[0] = "validate_plans";
    options->settings[1] = "on";
    size_t setting_count = 1;
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (letter == '?' || (letter == 's' && !add_setting(options, &setting_count, optarg)))
            return false;
        if (letter == 'd') options->is_on_disk = true;
        if (letter == 'c') options->checks_writes = true;
        if (letter == 'n') options->shown_failures = strtoul(optarg, NULL, 10);
    }
    return optind < argc;
}

int main(int argc, char **argv) {
    Options options = {.shown_failures = 10};
    if (!read_options(argc, argv, &options)) return show_usage();
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    Tally total = {0};
    for (int i = optind; i < argc; i++) {
        Tally tally = run_file(argv[i], &options);
        if (tally.failed > 0)
            printf("%s: %zu of %zu failed\n", argv[i], tally.failed, tally.passed + tally.failed);
        total.passed += tally.passed;
        total.failed += tally.failed;
    }
    printf("%zu passed, %zu failed\n", total.passed, total.failed);
    return total.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
