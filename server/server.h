// server.h: `freshet serve`, which speaks PostgreSQL's protocol. See docs/server.md.
#pragma once

// Takes the arguments from "serve" on, runs until SIGINT or SIGTERM, and gives the exit status.
int server_main(int argc, char **argv);
