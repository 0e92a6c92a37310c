/* The routes that answer as the commands do with --json. */
#pragma once

#include "serve/admin/inquiry.h"

inquiry_handler api_purge;  /* POST /purge */
inquiry_handler api_purges; /* GET /purges */
inquiry_handler api_undo;   /* DELETE /purges/ID */
inquiry_handler api_why;    /* GET /why */
inquiry_handler api_status; /* GET /status */
inquiry_handler api_health; /* GET /healthz */
