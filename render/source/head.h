/* Gathers the head of an origin's answer, line by line, as libcurl hands it over. */
#pragma once

#include "core/base/error.h"
#include "core/settings/settings.h"

#define HEAD_MAX_BYTES (300 * KIB)

struct head {
	unsigned status;
	struct fields headers; /* end to end, without Content-Length, and fit for the public */
	int64_t size_bytes;    /* or SIZE_UNKNOWN */
};

/* Adds one line to those so far. A folded line joins the one before it (RFC 9112 5.2). */
void head_add_line(struct buffer *lines, struct text line);

/* Reads the lines, of which the first is the status line. The caller frees the headers. */
bool head_parse(struct text lines, const struct settings *settings, struct head *head,
                struct error *error);

/* The URL at which the origin is called. A unix socket's is http://localhost. */
const char *origin_base(const struct settings *settings);
