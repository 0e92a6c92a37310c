/* Diagnostics on stderr. */
#include "core/base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/cleanup.h"
#include "core/base/file.h"

void log_line(const char *format, ...)
{
	AUTO(buffer_free) struct buffer line = {0};
	char message[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	buffer_add_string(&line, "vpcache: ");
	buffer_add_printable(&line, text_of(message));
	buffer_add_byte(&line, '\n');
	file_write_all(STDERR_FILENO, buffer_view(&line));
}
