/* Diagnostics on stderr. A message is one line and one write, whatever text it quotes. */
#pragma once

#include "core/base/memory.h"

/* Prints "vpcache: MESSAGE", with control bytes escaped. Any thread. */
void log_line(const char *format, ...) PRINTF(1, 2);
