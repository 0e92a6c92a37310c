/* Answers with the sitemap, one of its parts, or robots.txt. */
#include <inttypes.h>

#include "core/http/media.h"
#include "core/key.h"
#include "render/site/answer/answer.h"
#include "render/site/answer/data.h"
#include "render/site/answer/xml.h"
#include "render/site/cache_tags.h"
#include "render/site/content/date.h"
#include "render/site/index/catalog.h"
#include "render/site/index/listing.h"

#define SITEMAP_MAX_URLS 50000 /* the protocol's limit */
#define PART_URLS 10000        /* fewer, so that a part is quick to render and small in memory */
#define NAMESPACE " xmlns=\"http://www.sitemaps.org/schemas/sitemap/0.9\""

/* Each has parts named PREFIX1.xml, PREFIX2.xml and so on. */
static const struct section {
	const char *prefix;
	const char *listing;
	const char *path;       /* before each slug */
	enum content_kind kind; /* CONTENT_KINDS for what has no file */
} sections[] = {
	{"sitemap-pages-", LISTING_PAGES, "", CONTENT_PAGE},
	{"sitemap-posts-", LISTING_POSTS, POSTS_PATH, CONTENT_POST},
	{"sitemap-tags-", LISTING_TAGS, TAGS_PATH, CONTENT_KINDS},
};

/* The home page is listed with the pages, so they always have a part. */
static bool has_home(const struct section *section)
{
	return section->kind == CONTENT_PAGE;
}

static int64_t count_parts(struct answer *answer, const struct section *section)
{
	int64_t size = listing_size(answer->database, section->listing);

	return MAX((size + PART_URLS - 1) / PART_URLS, has_home(section));
}

static void add_url(struct answer *answer, const struct section *section, const char *slug)
{
	AUTO(pointer_free) char *path = string_format("%s%s", section->path, slug);
	AUTO(buffer_free) struct buffer link = {0};
	AUTO(published_free) struct published published = {0};

	key_from_file(text_of(path), &link);
	buffer_add_string(&answer->body, "<url>");
	xml_add_link(&answer->body, "loc", answer->view->settings, link.data);
	if (section->kind != CONTENT_KINDS &&
	    catalog_find(answer->database, section->kind, slug, &published))
		xml_add(&answer->body, "lastmod",
		        date_spell((struct date){.seconds = published.modified_seconds}, DATE_SHORT)
		                .text);
	buffer_add_string(&answer->body, "</url>\n");
}

static void add_urls(struct answer *answer, const struct section *section, int64_t position,
                     int64_t count)
{
	AUTO(list_free) struct list slugs = {0};

	if (has_home(section) && position == 0)
		add_url(answer, section, "");
	listing_slugs(answer->database, section->listing, position, count, &slugs);
	LIST_EACH(slug, &slugs)
		add_url(answer, section, slug);
}

static void add_index(struct answer *answer)
{
	buffer_add_string(&answer->body, XML_DECLARATION "<sitemapindex" NAMESPACE ">\n");
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		for (int64_t part = 1, last = count_parts(answer, &sections[i]); part <= last;
		     part++) {
			AUTO(pointer_free)
			char *link = string_format("/%s%" PRId64 ".xml", sections[i].prefix, part);

			buffer_add_string(&answer->body, "<sitemap>");
			xml_add_link(&answer->body, "loc", answer->view->settings, link);
			buffer_add_string(&answer->body, "</sitemap>\n");
		}
	}
	buffer_add_string(&answer->body, "</sitemapindex>\n");
}

static void add_whole(struct answer *answer)
{
	int64_t urls = 1;

	for (size_t i = 0; i < COUNT_OF(sections); i++)
		urls += listing_size(answer->database, sections[i].listing);
	if (urls > SITEMAP_MAX_URLS) {
		add_index(answer);
		return;
	}
	buffer_add_string(&answer->body, XML_DECLARATION "<urlset" NAMESPACE ">\n");
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		add_urls(answer, &sections[i], 0, SITEMAP_MAX_URLS);
	buffer_add_string(&answer->body, "</urlset>\n");
}

/* `name` is what follows the section's prefix. Adds nothing if there is no such part. */
static void add_part(struct answer *answer, const struct section *section, struct text name)
{
	uint64_t part;

	if (text_starts(name, "0") || !text_to_number(text_cut(&name, '.'), &part) ||
	    !text_is(name, "xml") || part > (uint64_t)count_parts(answer, section))
		return;
	buffer_add_string(&answer->body, XML_DECLARATION "<urlset" NAMESPACE ">\n");
	add_urls(answer, section, (int64_t)(part - 1) * PART_URLS, PART_URLS);
	buffer_add_string(&answer->body, "</urlset>\n");
}

bool answer_sitemap(struct answer *answer)
{
	struct text path = text_of(answer->path);

	if (!text_starts(path, "sitemap"))
		return true;
	answer_tag(answer, TAG_SITEMAP);
	answer_tag(answer, TAG_ALL_LISTINGS);
	if (text_is(path, "sitemap.xml"))
		add_whole(answer);
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (text_starts(path, sections[i].prefix))
			add_part(answer, &sections[i], text_from(path, strlen(sections[i].prefix)));
	if (answer->body.size > 0) {
		answer->status = 200;
		answer->type = XML_TYPE;
	}
	return true;
}

bool answer_robots(struct answer *answer)
{
	const char *url = answer->view->settings->url;

	if (strcmp(answer->path, "robots.txt") != 0)
		return true;
	answer->status = 200;
	answer->type = MEDIA_TEXT;
	buffer_add_string(&answer->body, "User-agent: *\nAllow: /\n");
	if (url)
		buffer_format(&answer->body, "\nSitemap: %s/sitemap.xml\n", url);
	return true;
}
