// scram.h: the server's side of SCRAM-SHA-256 (RFC 5802 and 7677), with channel binding.
#pragma once

#include "wire.h"

enum { SCRAM_KEY_SIZE = 32, SCRAM_SALT_SIZE = 16 };

// All that the server keeps of the password.
typedef struct {
    uint8_t salt[SCRAM_SALT_SIZE], stored_key[SCRAM_KEY_SIZE], server_key[SCRAM_KEY_SIZE];
} ScramSecret;

bool scram_make_secret(const char *password, ScramSecret *secret);

typedef enum { SCRAM_ACCEPTED, SCRAM_REJECTED, SCRAM_MALFORMED } ScramOutcome;
// Runs the exchange, up to but without AuthenticationOk. A fault of the wire counts as malformed.
ScramOutcome scram_authenticate(Wire *wire, const ScramSecret *secret);
