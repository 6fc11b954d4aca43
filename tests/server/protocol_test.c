// The protocol byte by byte: what libpq cannot say, and what no client should.
#include <arpa/inet.h>
#include <netdb.h>
#include <signal.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text.h"
#include "launch.h"
#include "loop.h"

#define SEND(socket, type, body) send_message(socket, type, body, sizeof(body) - 1)
#define STARTUP "\0\3\0\0user\0u\0\0"

static int dial(const Server *server) {
    struct sockaddr_in address = {AF_INET, htons((uint16_t)server->port), {htonl(INADDR_LOOPBACK)}};
    int client = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(client, (struct sockaddr *)&address, sizeof address), 0);
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){60}, sizeof(struct timeval));
    return client;
}

// A type of zero is the first message's, which has none.
static void send_message(int client, char type, const char *body, size_t size) {
    char message[256] = {type};
    memcpy(message + 1, &(uint32_t){htonl((uint32_t)size + 4)}, 4);
    memcpy(message + 5, body, size);
    send(client, message + !type, size + 5 - !type, MSG_NOSIGNAL);
}

// The types of the replies up to ReadyForQuery or the end, with each error's SQLSTATE, and the
// first value of each row. Reports of settings are left out.
static const char *read_replies(int client, char *text, size_t size) {
    char header[5], body[1024];
    size_t used = 0;
    text[0] = '\0';
    while (used + 16 < size && recv(client, header, sizeof header, MSG_WAITALL) == sizeof header) {
        uint32_t length;
        memcpy(&length, header + 1, sizeof length);
        length = ntohl(length) - 4;
        assert_true(length < sizeof body);
        if (length > 0 && recv(client, body, length, MSG_WAITALL) != length) break;
        body[length] = '\0';
        const char *detail = header[0] == 'D' ? body + 6 : "";
        for (const char *field = body; header[0] == 'E' && *field; field += strlen(field) + 1) {
            if (*field == 'C') detail = field + 1;
        }
        if (header[0] != 'S')
            used += (size_t)snprintf(text + used, size - used, "%s%c%.8s", used ? " " : "",
                                     header[0], detail);
        if (header[0] == 'Z') break;
    }
    return text;
}

#define assert_replies(client, expected) \
    assert_string_equal(read_replies(client, (char[256]){0}, 256), expected)

static int log_in(const Server *server) {
    int client = dial(server);
    SEND(client, 0, STARTUP);
    assert_replies(client, "R K Z");
    return client;
}

static void newer_versions_are_negotiated_down(void **state) {
    Server server = LAUNCH(state, "--login-timeout", "1", NULL);
    int newer = dial(&server), older = dial(&server), silent = dial(&server);
    SEND(newer, 0, "\0\3\0\2user\0u\0_pq_.extension\0on\0\0");
    assert_replies(newer, "v R K Z");
    SEND(older, 0, "\0\2\0\0user\0u\0\0");
    assert_replies(older, "E0A000");
    assert_replies(silent, "E57014");
    assert_int_equal(server_stop(&server, SIGTERM), 0);
    assert_replies(newer, "E57P01");
    close(newer), close(older), close(silent);
}

static void portals_of_one_statement_are_independent(void **state) {
    Server server = LAUNCH(state, NULL);
    int client = log_in(&server);
    SEND(client, 'Q', "BEGIN\0");
    assert_replies(client, "C Z");
    SEND(client, 'P', "s\0SELECT g FROM generate_series($1::int, 9) g\0\0\0");
    SEND(client, 'B', "a\0s\0\0\0\0\1\0\0\0\0011\0\0");
    SEND(client, 'B', "b\0s\0\0\0\0\1\0\0\0\0017\0\0");
    SEND(client, 'C', "Ss\0");
    SEND(client, 'E', "a\0\0\0\0\2");
    SEND(client, 'E', "b\0\0\0\0\2");
    SEND(client, 'S', "");
    assert_replies(client, "1 2 2 3 D1 D2 s D7 D8 s Z");
    SEND(client, 'E', "a\0\0\0\0\1");
    SEND(client, 'E', "b\0\0\0\0\0");
    SEND(client, 'E', "b\0\0\0\0\0");
    SEND(client, 'Q', "COMMIT\0");
    assert_replies(client, "D3 s D9 C C C Z");
    SEND(client, 'E', "a\0\0\0\0\0");
    SEND(client, 'P', "\0SELECT 1\0\0\0");
    SEND(client, 'S', "");
    assert_replies(client, "E34000 Z");
    close(client);
    assert_int_equal(server_stop(&server, SIGTERM), 0);
}

static void a_malformed_message_ends_only_its_connection(void **state) {
    Server server = LAUNCH(state, "--max-message-size", "4096", NULL);
    PGconn *bystander = server_connect(&server);
    static const Text faults[] = {
        {"Q\0\0\0\3", 5},
        {"Q\0\0\x20\0", 5},
        {"Q\0\0\0\5x", 6},
        {"?\0\0\0\4", 5},
        {"B\0\0\0\x08\0\0\xff\xff", 9},
        {"D\0\0\0\6?\0", 7},
        {"P\0\0\0\x08\0\0\0\1", 9},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        int client = log_in(&server);
        send(client, faults[i].data, faults[i].size, MSG_NOSIGNAL);
        assert_replies(client, "E08P01");
        close(client);
    }
    assert_answer(bystander, "SELECT 1", "1\n");
    PQfinish(bystander);
    assert_int_equal(server_stop(&server, SIGTERM), 0);
}

static void damaged_conversations_do_no_harm(void **state) {
    static const char conversation[] =
        "\0\0\0\x10" STARTUP "P\0\0\0\x1cs\0SELECT $1::int2\0\0\1\0\0\0\x15"
        "B\0\0\0\x17\0s\0\0\1\0\1\0\1\0\0\0\2\0\7\0\1\0\1"
        "D\0\0\0\6P\0"
        "E\0\0\0\x09\0\0\0\0\1"
        "S\0\0\0\4";
    Server server = LAUNCH(state, "--max-message-size", "4096", NULL);
    Random random = {1};
    for (int round = 0; round < 200; round++) {
        char bytes[sizeof conversation], replies[256];
        memcpy(bytes, conversation, sizeof bytes);
        if (round > 0) bytes[random_next(&random) % sizeof bytes] = (char)random_next(&random);
        int client = dial(&server);
        send(client, bytes, sizeof bytes - 1, MSG_NOSIGNAL);
        shutdown(client, SHUT_WR);
        read_replies(client, replies, sizeof replies);
        read_replies(client, replies, sizeof replies);
        if (round == 0) assert_string_equal(replies, "1 2 T D s Z");
        close(client);
    }
    assert_int_equal(server_stop(&server, SIGTERM), 0);
}

// Nothing is bound here: the addresses are only judged.
static void only_loopback_may_go_without_a_password(void **state) {
    const char *const hosts[] = {"127.0.0.1", "127.9.9.9", "::1", "0.0.0.0", "::", "192.0.2.1"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        struct addrinfo *addresses;
        assert_int_equal(
            getaddrinfo(hosts[i], NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &addresses),
            0);
        assert_int_equal(may_listen(addresses, false), i < 3);
        assert_true(may_listen(addresses, true));
        freeaddrinfo(addresses);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(newer_versions_are_negotiated_down),
        UNIT_TEST(portals_of_one_statement_are_independent),
        UNIT_TEST(a_malformed_message_ends_only_its_connection),
        UNIT_TEST(damaged_conversations_do_no_harm),
        UNIT_TEST(only_loopback_may_go_without_a_password),
    };
    return UNIT_RUN(tests);
}
