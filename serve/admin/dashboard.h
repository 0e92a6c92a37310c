/* The dashboard: one page, rendered here, with no script and no outside asset. */
#pragma once

#include "serve/admin/inquiry.h"

inquiry_handler dashboard_show; /* GET / */
inquiry_handler dashboard_act;  /* POST /: a preview, a purge or an undo */
