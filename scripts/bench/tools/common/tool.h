/* What the benchmark's programs share. Each of these ends the process when it cannot do its job. */
#pragma once

#include <err.h>

#include "core/base/buffer.h"

uint64_t tool_number(const char *argument);
void tool_read(const char *path, struct buffer *contents);

/* A listening socket on 127.0.0.1, whose connections send without delay. */
int loopback_listen(uint16_t port);

/* A blocking connection to 127.0.0.1, or -1 if nothing listens there. */
int loopback_connect(uint16_t port);

/* The size of the HTTP head that starts these bytes, or 0 if its end has not come yet. */
size_t head_size(struct text bytes);

/* False if the head has no Content-Length. */
bool head_content_length(struct text head, uint64_t *size_bytes);
