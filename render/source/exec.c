/* The exec source: a request goes in through the environment, and a page comes out on stdout. */
#include "render/source/source.h"

#include "core/base/cleanup.h"
#include "core/http/forward.h"
#include "core/http/media.h"
#include "core/key.h"
#include "render/source/child.h"

/* What was meant for vpcache alone, and the three that each render sets anew. */
static bool is_withheld(struct text name)
{
	static const char *const patterns[] = {
		"LISTEN_*",        "NOTIFY_SOCKET",      "WATCHDOG_*",   "CREDENTIALS_DIRECTORY",
		"VPCACHE_*TOKEN*", "VPCACHE_*PASSWORD*", "VPCACHE_PATH", "VPCACHE_QUERY",
		"VPCACHE_URL",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (text_matches(name, patterns[i]))
			return true;
	return false;
}

static void add_variable(struct list *environment, const char *name, struct text value)
{
	AUTO(pointer_free) char *variable = string_format("%s=%.*s", name, TEXT_ARGS(value));

	list_add(environment, text_of(variable));
}

/* False if the target names no page that a command could be asked for. */
static bool describe_request(const struct ask *ask, struct buffer *path, struct list *environment)
{
	const struct settings *settings = ask->view->settings;
	char key[KEY_MAX_BYTES + 1];

	if (key_normalise(text_of(ask->target), NULL, key) != KEY_SOUND)
		return false;

	/* Decoded, %2F could bring dot segments back, and a line end could split the value. */
	key_decode(key_path(key), true, path);
	if (text_has_control(buffer_view(path)))
		return false;

	for (char **variable = environ; *variable; variable++)
		if (!is_withheld((struct text){*variable, strcspn(*variable, "=")}))
			list_add(environment, text_of(*variable));

	AUTO(pointer_free)
	char *url = string_format("%s%s", settings->url ? settings->url : "", key);

	add_variable(environment, "VPCACHE_PATH", buffer_view(path));
	add_variable(environment, "VPCACHE_QUERY", key_query(key));
	add_variable(environment, "VPCACHE_URL", text_of(url));
	return true;
}

static bool parse_headers(struct text lines, struct fields *headers, struct error *error)
{
	for (lines = text_skip_bom(lines); lines.size > 0;) {
		struct text line = text_trim(text_cut(&lines, '\n'));

		if (line.size > 0 && !fields_add_line(headers, line))
			return error_set(
				error, 0,
				"the command wrote \"%.*s\" to descriptor 3, which takes only "
				"lines of the form \"Name: value\"",
				(int)MIN(line.size, 80), line.data);
	}
	forward_drop_hop_by_hop(headers);
	fields_remove(headers, "Content-Length");
	return true;
}

/* As in CGI, a reason may follow the number, and a Location alone redirects (RFC 3875 6.3). */
static bool take_status(struct fields *headers, unsigned *status, struct error *error)
{
	const char *stated = fields_get(headers, "Status");
	struct text rest = text_of(stated);
	uint64_t number = fields_get(headers, "Location") ? 302 : 200;

	if (stated &&
	    (!text_to_number(text_cut(&rest, ' '), &number) || number < 200 || number > 599))
		return error_set(
			error, 0,
			"the command wrote \"Status: %.40s\"; give a number from 200 to 599",
			stated);
	*status = (unsigned)number;
	fields_remove(headers, "Status");
	return true;
}

static bool deliver(struct sink *sink, unsigned status, struct fields *headers, struct text body,
                    struct error *error)
{
	if (sink->head(sink, status, headers, (int64_t)body.size) &&
	    (body.size == 0 || sink->body(sink, body)))
		return true;
	return error_set(error, ECANCELED, "the command's answer was not taken");
}

static bool exec_render(struct source *source, const struct ask *ask, struct sink *sink,
                        struct error *error)
{
	const struct settings *settings = ask->view->settings;
	AUTO(list_free) struct list environment = {0};
	AUTO(buffer_free) struct buffer path = {0};
	AUTO(fields_free) struct fields headers = {0};
	AUTO(child_output_free) struct child_output output = {0};
	const struct child_job job = {
		.command = settings->exec,
		.directory = settings->directory,
		.environment = &environment,
		.max_body_bytes = settings->max_page_bytes,
	};
	unsigned status;

	(void)source;
	if (strcmp(ask->method, "GET") != 0 && strcmp(ask->method, "HEAD") != 0) {
		fields_set(&headers, "Allow", "GET, HEAD");
		return deliver(sink, 405, &headers, TEXT(""), error);
	}
	if (!describe_request(ask, &path, &environment))
		return deliver(sink, 400, &headers, TEXT(""), error);

	if (!child_run(&job, sink, &output, error) ||
	    !parse_headers(buffer_view(&output.headers), &headers, error) ||
	    !take_status(&headers, &status, error))
		return false;

	if (!fields_get(&headers, "Content-Type")) {
		const char *type = media_type_of(buffer_view(&path));

		fields_set(&headers, "Content-Type", type ? type : MEDIA_HTML);
	}
	return deliver(sink, status, &headers, buffer_view(&output.body), error);
}

static void exec_close(struct source *source)
{
	free(source);
}

bool exec_open(struct cache *cache, struct source **source, struct error *error)
{
	static const struct source_type type = {.render = exec_render, .close = exec_close};

	(void)cache;
	(void)error;
	*source = NEW(struct source);
	(*source)->type = &type;
	return true;
}
