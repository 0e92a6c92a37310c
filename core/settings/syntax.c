/* Loads YAML with libyaml, which sets no limits of its own. */
#include "core/settings/syntax.h"

#include <fcntl.h>

#include "core/base/cleanup.h"
#include "core/base/file.h"
#include "core/settings/owner.h"

struct tally {
	size_t depth;
	size_t aliases;
	size_t documents;
};

static void parser_start(yaml_parser_t *parser, struct text text)
{
	if (!yaml_parser_initialize(parser))
		abort();

	/* The encoding is left open, so that libyaml tells it from a byte order mark. */
	yaml_parser_set_input_string(parser, (const unsigned char *)text.data, text.size);
}

/* libyaml says what it did not expect, but not which slip usually leads there. */
static const char *advice_for(struct text text, size_t line_number)
{
	struct text line = {0};

	for (struct text rest = text; line_number > 0; line_number--)
		line = text_cut(&rest, '\n');

	if (text_matches(line, "*\t*"))
		return "indent with spaces, not tabs";
	if (text_starts(line, "```"))
		return "remove the ``` lines";
	if (text_matches(text, "*:\xC2\xA0*") || text_matches(line, "*\xC2\xA0*"))
		return "the file holds no-break spaces, as copied from a web page; type plain ones";
	return "write \"name: value\", and quote a value that begins with * or [ or holds \": \"";
}

static bool parser_failed(const yaml_parser_t *parser, const char *path, struct text text,
                          struct error *error)
{
	size_t line = parser->problem_mark.line + 1;

	if (parser->error == YAML_READER_ERROR) {
		for (size_t i = 0; i < MIN(parser->problem_offset, text.size); i++)
			line += text.data[i] == '\n';
		return error_usage(error, "%s:%zu: %s; save the file as UTF-8 text", path, line,
		                   parser->problem);
	}
	if (parser->error == YAML_SCANNER_ERROR && parser->context)
		line = parser->context_mark.line + 1;
	return error_usage(error, "%s:%zu: this is not YAML: %s; %s", path, line, parser->problem,
	                   advice_for(text, parser->problem_mark.line + 1));
}

static bool count_event(const yaml_event_t *event, struct tally *tally, struct error *error)
{
	switch (event->type) {
	case YAML_SCALAR_EVENT:
		tally->aliases += event->data.scalar.anchor != NULL;
		if (event->data.scalar.length > SYNTAX_MAX_VALUE_BYTES)
			return error_usage(error, "a value is over the limit of %zu bytes",
			                   SYNTAX_MAX_VALUE_BYTES);
		if (memchr(event->data.scalar.value, '\0', event->data.scalar.length))
			return error_usage(error, "a value holds a NUL");
		break;
	case YAML_SEQUENCE_START_EVENT:
		tally->aliases += event->data.sequence_start.anchor != NULL;
		tally->depth++;
		break;
	case YAML_MAPPING_START_EVENT:
		tally->aliases += event->data.mapping_start.anchor != NULL;
		tally->depth++;
		break;
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		tally->depth--;
		break;
	default:
		tally->aliases += event->type == YAML_ALIAS_EVENT;
		tally->documents += event->type == YAML_DOCUMENT_START_EVENT;
	}

	if (tally->depth > SYNTAX_MAX_DEPTH)
		return error_usage(error, "it nests past the limit of %d levels", SYNTAX_MAX_DEPTH);
	if (tally->aliases > SYNTAX_MAX_ALIASES)
		return error_usage(error, "it is over the limit of %d anchors and aliases",
		                   SYNTAX_MAX_ALIASES);

	/* A last "---" with nothing after it loses nothing. */
	if (tally->documents > 1 && tally->depth > 0)
		return error_usage(error, "a second document begins; remove the --- before it");
	return true;
}

static bool check_limits(const char *path, struct text text, struct error *error)
{
	AUTO(yaml_parser_delete) yaml_parser_t parser;
	struct tally tally = {0};

	parser_start(&parser, text);
	for (;;) {
		AUTO(yaml_event_delete) yaml_event_t event;

		if (!yaml_parser_parse(&parser, &event))
			return parser_failed(&parser, path, text, error);
		if (!count_event(&event, &tally, error))
			return error_wrap(error, "%s:%zu", path, event.start_mark.line + 1);
		if (event.type == YAML_STREAM_END_EVENT)
			return true;
	}
}

/* The owner is checked on the descriptor that is read, so that no swap comes between the two. */
static bool read_text(const char *path, struct buffer *text, struct error *error)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t count;

	if (fd < 0)
		return error_set(error, errno, "cannot open %s", path);
	if (!owner_vet(path, fd, error))
		return false;

	do {
		count = read(fd, buffer_reserve(text, 16 * KIB), 16 * KIB);
		if (count < 0)
			return error_set(error, errno, "cannot read %s", path);
		buffer_resize(text, text->size + (size_t)count);
	} while (count > 0 && text->size <= SYNTAX_MAX_BYTES);
	return count == 0 ||
	       error_set(error, 0, "%s is over the limit of %zu bytes", path, SYNTAX_MAX_BYTES);
}

bool syntax_read(const char *path, yaml_document_t *document, struct error *error)
{
	AUTO(buffer_free) struct buffer text = {0};
	AUTO(yaml_parser_delete) yaml_parser_t parser = {0};

	if (!read_text(path, &text, error)) {
		error->usage = true;
		return false;
	}
	if (!check_limits(path, buffer_view(&text), error))
		return false;

	parser_start(&parser, buffer_view(&text));
	return yaml_parser_load(&parser, document) ||
	       parser_failed(&parser, path, buffer_view(&text), error);
}
