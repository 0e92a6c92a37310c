/* Fills in a starter's settings file. */
#include "render/site/starter/starter.h"

#include <assert.h>

#include "core/base/cleanup.h"

static struct text template_for(const char *source)
{
	AUTO(pointer_free) char *path = string_format("settings/%s.yaml", source);
	const struct starter_file *file = starter_files;

	while (file->path && strcmp(file->path, path) != 0)
		file++;
	assert(file->path);
	return text_of(file->text);
}

/* YAML 1.2, 7.3.1: within double quotes, any text stays one value on one line. */
static void add_quoted(struct buffer *yaml, const char *value)
{
	buffer_add_byte(yaml, '"');
	for (const unsigned char *byte = (const unsigned char *)value; *byte; byte++) {
		if (*byte == 0xc2 && byte[1] >= 0x80 && byte[1] < 0xa0)
			buffer_format(yaml, "\\x%02x", *++byte);
		else if (*byte < ' ' || *byte == 0x7f)
			buffer_format(yaml, "\\x%02x", *byte);
		else
			buffer_format(yaml, "%s%c", strchr("\"\\", *byte) ? "\\" : "", *byte);
	}
	buffer_add_byte(yaml, '"');
}

/* The NAME of "NAME: value" or of "#NAME: value". Comments in words have a space after the #. */
static char *setting_on(struct text line)
{
	if (text_starts(line, "#"))
		line = text_from(line, 1);
	return text_copy(text_cut(&line, ':'));
}

bool starter_settings(const char *source, const struct fields *values, struct buffer *yaml,
                      struct error *error)
{
	AUTO(list_free) struct list used = {0};

	for (struct text rest = template_for(source); rest.size > 0; buffer_add_byte(yaml, '\n')) {
		struct text line = text_cut(&rest, '\n');
		AUTO(pointer_free) char *name = setting_on(line);
		const char *value = fields_get(values, name);

		if (value) {
			buffer_format(yaml, "%s: ", name);
			add_quoted(yaml, value);
			list_add(&used, text_of(name));
		} else {
			buffer_add(yaml, line);
		}
	}
	FIELDS_EACH(value, values)
		if (!list_has(&used, text_of(value.name)) ||
		    fields_get(values, value.name) != value.value)
			return error_usage(
				error,
				"init cannot write this --%s: leave it out, and add it to "
				"vpcache.yaml afterwards",
				value.name);
	return true;
}
