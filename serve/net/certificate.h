/*
 * The certificate for HTTPS. It is the process's one global, because the callback through which
 * GnuTLS asks for it at each handshake takes no context.
 */
#pragma once

#include <gnutls/abstract.h>

#include "core/settings/settings.h"

/* Reads tls-cert and tls-key, and uses them from the next handshake on. A failure keeps the old. */
bool certificate_load(const struct settings *settings, struct error *error);

/* No connection may be left. */
void certificate_forget(void);

/* For MHD_OPTION_HTTPS_CERT_CALLBACK. */
gnutls_certificate_retrieve_function2 certificate_retrieve;
