/* Decides who is let in to which handler. It knows nothing of the HTTP library. */
#pragma once

#include <sys/socket.h>

#include "serve/admin/guard.h"
#include "serve/admin/inquiry.h"

/* From the request's head alone. If it returns NULL, it has made the reply. */
inquiry_handler *routes_admit(struct inquiry *inquiry, const struct token *token,
                              const struct sockaddr *peer);
