#include "scram.h"

#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define MECHANISM "SCRAM-SHA-256"
#define BOUND_MECHANISM "SCRAM-SHA-256-PLUS"
#define BOUND_HEADER "p=tls-server-end-point,,"
#define BASE64_SIZE(size) (((size) + 2) / 3 * 4 + 1)

enum { ITERATIONS = 4096, NONCE_SIZE = 18, MAX_STEP_SIZE = 1024 };
enum { SASL_BEGIN = 10, SASL_CONTINUE = 11, SASL_FINAL = 12 };

static bool sign(const uint8_t *key, const char *text, uint8_t *signature) {
    return HMAC(EVP_sha256(), key, SCRAM_KEY_SIZE, (const uint8_t *)text, strlen(text), signature,
                NULL);
}

// Clients normalize a password by SASLprep, which is NFKC without the invisible characters. One
// that is not UTF-8 they use as it is.
bool scram_make_secret(const char *password, ScramSecret *secret) {
    utf8proc_uint8_t *normalized = NULL;
    utf8proc_option_t form =
        UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPAT | UTF8PROC_COMPOSE | UTF8PROC_IGNORE;
    if (utf8proc_map((const utf8proc_uint8_t *)password, 0, &normalized, form) > 0)
        password = (const char *)normalized;
    uint8_t salted[SCRAM_KEY_SIZE], client_key[SCRAM_KEY_SIZE];
    bool is_made =
        RAND_bytes(secret->salt, sizeof secret->salt) == 1 &&
        PKCS5_PBKDF2_HMAC(password, (int)strlen(password), secret->salt, sizeof secret->salt,
                          ITERATIONS, EVP_sha256(), sizeof salted, salted) &&
        sign(salted, "Client Key", client_key) && sign(salted, "Server Key", secret->server_key) &&
        SHA256(client_key, sizeof client_key, secret->stored_key);
    OPENSSL_cleanse(salted, sizeof salted);
    OPENSSL_cleanse(client_key, sizeof client_key);
    if (normalized) OPENSSL_cleanse(normalized, strlen((const char *)normalized));
    free(normalized);
    return is_made;
}

typedef struct {
    Wire *wire;
    uint8_t certificate_hash[EVP_MAX_MD_SIZE];
    unsigned certificate_hash_size; // Zero if there is no channel to bind to.
    char client_first[MAX_STEP_SIZE];
    const char *bare; // The part of that after its header.
    char binding[BASE64_SIZE(sizeof BOUND_HEADER + EVP_MAX_MD_SIZE)];
    char nonce[MAX_STEP_SIZE + BASE64_SIZE(NONCE_SIZE)];
    char server_first[2 * MAX_STEP_SIZE];
} Exchange;

// RFC 5929: the hash of the certificate's own signature, or SHA-256 in place of a weak one.
static void hash_certificate(Exchange *exchange) {
    X509 *certificate = exchange->wire->tls ? SSL_get_certificate(exchange->wire->tls) : NULL;
    int algorithm;
    if (!certificate || !X509_get_signature_info(certificate, &algorithm, NULL, NULL, NULL)) return;
    const EVP_MD *digest = algorithm == NID_md5 || algorithm == NID_sha1
                               ? EVP_sha256()
                               : EVP_get_digestbynid(algorithm);
    if (!digest || !X509_digest(certificate, digest, exchange->certificate_hash,
                                &exchange->certificate_hash_size))
        exchange->certificate_hash_size = 0;
}

static void send_step(Wire *wire, int32_t step, const char *data, size_t size) {
    wire_begin(wire, 'R');
    wire_put_int32(wire, step);
    wire_put(wire, data, size);
    wire_end(wire);
}

static bool read_step(Wire *wire, Message *message) {
    wire_flush(wire);
    return wire_read(wire, true, MAX_STEP_SIZE, message) && message->type == 'p';
}

static bool copy_rest(const Message *message, char text[MAX_STEP_SIZE]) {
    size_t size = (size_t)(message->end - message->next);
    memcpy(text, message->next, size);
    text[size] = '\0';
    return !message->is_malformed && strlen(text) == size;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// "y" says that the client saw no offer to bind. If there was one, someone removed it.
static bool read_header(Exchange *exchange, const char *mechanism) {
    bool can_bind = exchange->certificate_hash_size > 0;
    bool binds = can_bind && strcmp(mechanism, BOUND_MECHANISM) == 0;
    const char *header = binds                                           ? BOUND_HEADER
                         : !can_bind && exchange->client_first[0] == 'y' ? "y,,"
                                                                         : "n,,";
    if ((!binds && strcmp(mechanism, MECHANISM) != 0) ||
        !starts_with(exchange->client_first, header))
        return false;
    size_t size = strlen(header);
    exchange->bare = exchange->client_first + size;
    uint8_t bound[sizeof BOUND_HEADER + EVP_MAX_MD_SIZE];
    memcpy(bound, exchange->client_first, size);
    memcpy(bound + size, exchange->certificate_hash, exchange->certificate_hash_size);
    EVP_EncodeBlock((uint8_t *)exchange->binding, bound,
                    (int)(size + (binds ? exchange->certificate_hash_size : 0)));
    return true;
}

static bool exchange_nonces(Exchange *exchange, const ScramSecret *secret) {
    static const char bound_offer[] = BOUND_MECHANISM "\0" MECHANISM "\0";
    size_t skipped = exchange->certificate_hash_size > 0 ? 0 : sizeof BOUND_MECHANISM;
    send_step(exchange->wire, SASL_BEGIN, bound_offer + skipped, sizeof bound_offer - skipped);
    Message message;
    if (!read_step(exchange->wire, &message)) return false;
    const char *mechanism = message_string(&message);
    int32_t size = message_int32(&message);
    if (size != message.end - message.next || !copy_rest(&message, exchange->client_first) ||
        !read_header(exchange, mechanism))
        return false;
    const char *theirs = strchr(exchange->bare, ',');
    uint8_t random[NONCE_SIZE], ours[BASE64_SIZE(NONCE_SIZE)], salt[BASE64_SIZE(SCRAM_SALT_SIZE)];
    if (!starts_with(exchange->bare, "n=") || !theirs || !starts_with(theirs, ",r=") ||
        RAND_bytes(random, sizeof random) != 1)
        return false;
    theirs += strlen(",r=");
    EVP_EncodeBlock(ours, random, sizeof random);
    EVP_EncodeBlock(salt, secret->salt, sizeof secret->salt);
    (void)snprintf(exchange->nonce, sizeof exchange->nonce, "%.*s%s", (int)strcspn(theirs, ","),
                   theirs, ours);
    (void)snprintf(exchange->server_first, sizeof exchange->server_first, "r=%s,s=%s,i=%d",
                   exchange->nonce, salt, ITERATIONS);
    send_step(exchange->wire, SASL_CONTINUE, exchange->server_first,
              strlen(exchange->server_first));
    return true;
}

// Leaves the message without its proof.
static bool read_proof(const Exchange *exchange, char *client_final, uint8_t *proof) {
    Message message;
    if (!read_step(exchange->wire, &message) || !copy_rest(&message, client_final)) return false;
    char expected[sizeof exchange->binding + sizeof exchange->nonce + 8];
    (void)snprintf(expected, sizeof expected, "c=%s,r=%s,", exchange->binding, exchange->nonce);
    char *last = strrchr(client_final, ',');
    if (!starts_with(client_final, expected) || !starts_with(last, ",p=")) return false;
    *last = '\0';
    const char *encoded = last + strlen(",p=");
    return strlen(encoded) == BASE64_SIZE(SCRAM_KEY_SIZE) - 1 &&
           EVP_DecodeBlock(proof, (const uint8_t *)encoded, (int)strlen(encoded)) > 0;
}

ScramOutcome scram_authenticate(Wire *wire, const ScramSecret *secret) {
    Exchange exchange = {wire};
    char client_final[MAX_STEP_SIZE], transcript[4 * MAX_STEP_SIZE + 2];
    uint8_t proof[SCRAM_KEY_SIZE + 1], signature[SCRAM_KEY_SIZE], stored_key[SCRAM_KEY_SIZE];
    hash_certificate(&exchange);
    if (!exchange_nonces(&exchange, secret) || !read_proof(&exchange, client_final, proof))
        return SCRAM_MALFORMED;
    (void)snprintf(transcript, sizeof transcript, "%s,%s,%s", exchange.bare, exchange.server_first,
                   client_final);
    if (!sign(secret->stored_key, transcript, signature)) return SCRAM_REJECTED;
    for (size_t i = 0; i < SCRAM_KEY_SIZE; i++) proof[i] ^= signature[i];
    if (!SHA256(proof, SCRAM_KEY_SIZE, stored_key) ||
        CRYPTO_memcmp(stored_key, secret->stored_key, SCRAM_KEY_SIZE) != 0 ||
        !sign(secret->server_key, transcript, signature))
        return SCRAM_REJECTED;
    char verifier[2 + BASE64_SIZE(SCRAM_KEY_SIZE)] = "v=";
    EVP_EncodeBlock((uint8_t *)verifier + 2, signature, sizeof signature);
    send_step(wire, SASL_FINAL, verifier, strlen(verifier));
    return SCRAM_ACCEPTED;
}
