/* Streams a listing through zlib, and then through expat or a splitter of lines. */
#include "render/warm/listing.h"

#include <expat.h>
#include <fcntl.h>
#include <zlib.h>

#include "core/base/cleanup.h"
#include "core/base/timing.h"
#include "core/key.h"

#define CHUNK_BYTES (32 * KIB)
#define NESTING_MAX 64

/* expat holds a whole tag or comment in memory. */
#define TOKEN_MAX_BYTES MIB

/*
 * Where the addresses are. Names are compared as written, prefix and all, which leaves out
 * image:loc and xhtml:link, and lets pass the many sitemaps with a wrong or undeclared namespace.
 */
static const struct format {
	const char *root;
	const char *entry;
	const char *address;
	const char *attribute; /* NULL if the address is the element's text */
	bool of_sitemaps;
} formats[] = {
	{"urlset", "url", "loc", NULL, false},
	{"sitemapindex", "sitemap", "loc", NULL, true},
	{"rss", "item", "link", NULL, false},
	{"feed", "entry", "link", "href", false},
};

struct reading {
	listing_visit *visit;
	void *context;
	struct error *error;
	bool ended; /* by the visitor, or by a fault */
	bool failed;

	size_t line; /* of a list: the present one; of XML: the one on which it begins */
	struct buffer url;
	bool after_return;

	XML_Parser parser;
	const struct format *format;
	struct buffer prefix; /* the root's, with its colon */
	size_t depth;
	size_t entry_depth; /* 0 outside an entry */
	bool in_address;
	size_t unparsed_bytes;
};

#define reading_fail(reading, ...)                    \
	((reading)->ended = (reading)->failed = true, \
	 error_describe((reading)->error, 0, false, __VA_ARGS__))

static void url_extend(struct reading *reading, struct text more)
{
	if (reading->url.size <= 2 * KEY_MAX_BYTES)
		buffer_add(&reading->url, more);
}

static void url_finish(struct reading *reading, size_t line)
{
	AUTO(pointer_free) char *url = text_copy(text_trim(buffer_view(&reading->url)));
	struct listed listed = {url, reading->format && reading->format->of_sitemaps, line};

	if (*url && !reading->ended)
		reading->ended = !reading->visit(&listed, reading->context);
	reading->url.size = 0;
}

/* A comment begins a line or follows a blank; any other # begins a fragment. */
static void line_finish(struct reading *reading)
{
	struct text line = text_skip_bom(buffer_view(&reading->url));
	size_t size = 0;

	while (size < line.size &&
	       (line.data[size] != '#' || (size > 0 && !strchr(" \t", line.data[size - 1]))))
		size++;
	if (size > 0)
		memmove(reading->url.data, line.data, size);
	reading->url.size = size;
	url_finish(reading, reading->line++);
}

static void lines_feed(struct reading *reading, struct text chunk)
{
	for (size_t i = 0; i < chunk.size && !reading->ended; i++) {
		char byte = chunk.data[i];

		if (byte == '\0')
			reading_fail(reading,
			             "line %zu is not UTF-8 text; if the file is UTF-16, save it "
			             "as UTF-8",
			             reading->line);
		else if (byte == '\r' || (byte == '\n' && !reading->after_return))
			line_finish(reading);
		else if (byte != '\n')
			url_extend(reading, (struct text){&byte, 1});
		reading->after_return = byte == '\r';
	}
	if (chunk.size == 0)
		line_finish(reading);
}

static size_t xml_line(const struct reading *reading)
{
	return reading->line - 1 + XML_GetCurrentLineNumber(reading->parser);
}

static bool name_is(const struct reading *reading, const char *name, const char *local)
{
	return text_starts(text_of(name), buffer_string(&reading->prefix)) &&
	       text_is_nocase(text_of(name + reading->prefix.size), local);
}

static void root_start(struct reading *reading, const char *name)
{
	const char *colon = strchr(name, ':');

	buffer_add(&reading->prefix, (struct text){name, colon ? (size_t)(colon + 1 - name) : 0});
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (name_is(reading, name, formats[i].root))
			reading->format = &formats[i];
	if (!reading->format)
		reading_fail(reading, "it begins with <%.40s>, so it is no sitemap or feed", name);
}

static const char *attribute_of(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (strcmp(attributes[0], name) == 0)
			return attributes[1];
	return NULL;
}

static void address_start(struct reading *reading, const char **attributes)
{
	const char *relation = attribute_of(attributes, "rel");

	if (!reading->format->attribute) {
		reading->in_address = true;
	} else if (!relation || strcmp(relation, "alternate") == 0) { /* RFC 4287 4.2.7.2 */
		url_extend(reading, text_of(attribute_of(attributes, reading->format->attribute)));
		url_finish(reading, xml_line(reading));
	}
}

static void element_start(void *context, const char *name, const char **attributes)
{
	struct reading *reading = context;

	reading->unparsed_bytes = 0;
	if (reading->ended)
		return;

	if (++reading->depth > NESTING_MAX)
		reading_fail(reading, "its elements nest more than %d deep", NESTING_MAX);
	else if (reading->depth == 1)
		root_start(reading, name);
	else if (!reading->entry_depth && name_is(reading, name, reading->format->entry))
		reading->entry_depth = reading->depth;
	else if (reading->entry_depth && reading->depth == reading->entry_depth + 1 &&
	         name_is(reading, name, reading->format->address))
		address_start(reading, attributes);
}

static void element_end(void *context, const char *name)
{
	struct reading *reading = context;

	(void)name;
	if (reading->ended)
		return;

	if (reading->in_address)
		url_finish(reading, xml_line(reading));
	reading->in_address = false;
	if (reading->depth-- == reading->entry_depth)
		reading->entry_depth = 0;

	/* What follows the root, such as a caching plugin's remark, does no harm. */
	reading->ended |= reading->depth == 0;
}

static void element_text(void *context, const char *data, int size)
{
	struct reading *reading = context;

	reading->unparsed_bytes = 0;
	if (reading->in_address)
		url_extend(reading, (struct text){data, (size_t)size});
}

/* Entities can only be declared in a DOCTYPE's subset, so refusing that rules out their abuse. */
static void doctype_start(void *context, const char *name, const char *system, const char *public,
                          int has_subset)
{
	struct reading *reading = context;

	(void)name, (void)system, (void)public;
	if (has_subset) {
		reading_fail(reading, "it declares entities or elements, which no sitemap does");
		XML_StopParser(reading->parser, XML_FALSE);
	}
}

static void xml_feed(struct reading *reading, struct text chunk)
{
	reading->unparsed_bytes += chunk.size;
	if (!XML_Parse(reading->parser, chunk.data, (int)chunk.size, chunk.size == 0) &&
	    !reading->ended) {
		enum XML_Error fault = XML_GetErrorCode(reading->parser);

		reading_fail(reading, "line %zu is not valid XML: %s%s", xml_line(reading),
		             XML_ErrorString(fault),
		             reading->in_address ? "; in a URL, write & as &amp;" : "");
	}
	if (reading->unparsed_bytes > TOKEN_MAX_BYTES && !reading->ended)
		reading_fail(reading, "a tag or a comment is over %s",
		             size_spell(TOKEN_MAX_BYTES).text);
	if (reading->failed && !reading->format)
		reading->error->code = ENOMSG;
}

/* Starts the parser if this is XML, and drops the blank lines in front, which expat refuses. */
static void format_choose(struct reading *reading, struct text *first)
{
	struct text content = text_trim(text_skip_bom(*first));
	bool utf16 = text_starts(*first, "\xFF\xFE<") ||
	             (first->size > 3 && memcmp(first->data, "\xFE\xFF\0<", 4) == 0);

	if (!utf16 && !text_starts(content, "<"))
		return;
	for (; !utf16 && first->data < content.data; *first = text_from(*first, 1))
		reading->line += first->data[0] == '\n';

	reading->parser = XML_ParserCreate(NULL);
	XML_SetUserData(reading->parser, reading);
	XML_SetElementHandler(reading->parser, element_start, element_end);
	XML_SetCharacterDataHandler(reading->parser, element_text);
	XML_SetStartDoctypeDeclHandler(reading->parser, doctype_start);
}

static void reading_run(struct reading *reading, gzFile file)
{
	AUTO(pointer_free) char *bytes = memory_resize(NULL, CHUNK_BYTES, 1);

	for (size_t total = 0; !reading->ended;) {
		int count = gzread(file, bytes, CHUNK_BYTES);
		struct text chunk = {bytes, (size_t)MAX(count, 0)};
		int fault;

		if (total == 0)
			format_choose(reading, &chunk);
		total += chunk.size;
		gzerror(file, &fault);

		if (count <= 0 && fault != Z_OK)
			reading_fail(reading, "%s",
			             fault == Z_ERRNO ? strerror(errno)
			                              : "its gzip data is damaged or cut off");
		else if (total > LISTING_MAX_BYTES)
			reading_fail(reading, "it is over the limit of %s; split it",
			             size_spell(LISTING_MAX_BYTES).text);
		else if (reading->parser)
			xml_feed(reading, chunk);
		else
			lines_feed(reading, chunk);
		reading->ended |= count <= 0;
	}
}

bool listing_read(int fd, listing_visit *visit, void *context, struct error *error)
{
	struct reading reading = {.visit = visit, .context = context, .error = error, .line = 1};
	gzFile file = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");

	if (!file)
		return error_set(error, errno, "cannot read it");
	reading_run(&reading, file);

	gzclose(file);
	XML_ParserFree(reading.parser);
	buffer_free(&reading.url);
	buffer_free(&reading.prefix);
	return !reading.failed;
}
