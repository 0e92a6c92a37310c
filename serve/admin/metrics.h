/*
 * GET /metrics, in Prometheus's text format. It reads no page, so it costs the same for any tree.
 */
#pragma once

#include "serve/admin/inquiry.h"

inquiry_handler metrics_show;
