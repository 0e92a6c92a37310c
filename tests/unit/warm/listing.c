/* What is read out of sitemaps, feeds and lists, as sites publish them and people type them. */
#include "render/warm/listing.h"

#include <fcntl.h>
#include <zlib.h>

#include "core/base/cleanup.h"
#include "tests/support/scratch.h"

static bool collect(const struct listed *listed, void *found)
{
	buffer_format(found, "%s%s;", listed->sitemap ? "sitemap " : "", listed->url);
	return true;
}

/* The URLs, and then any error's message. */
static const char *read_listing(void)
{
	AUTO(fd_close) int fd = open("listing", O_RDONLY | O_CLOEXEC);
	AUTO(buffer_free) struct buffer found = {0};
	struct error error;

	if (!listing_read(fd, collect, &found, &error))
		buffer_format(&found, "error: %s", error.message);
	return formatted("%s", buffer_string(&found));
}

static void write_gzipped(const char *contents)
{
	gzFile file = gzopen("listing", "w");

	gzputs(file, contents);
	gzclose(file);
}

static const struct {
	const char *contents;
	const char *found;
} sound[] = {
	{"", ""},
	{"/a\n/b", "/a;/b;"},
	{"\xEF\xBB\xBF/a\r\n\r\n  /b  \r\n", "/a;/b;"},
	{"/a\r/b\r", "/a;/b;"},
	{"# pages\n/a # home\n\t# more\n/b#top\n", "/a;/b#top;"},
	{"<urlset><url><loc>/a</loc><lastmod>2005</lastmod></url></urlset>", "/a;"},
	{"\xEF\xBB\xBF\n\n <?xml version='1.0'?><?xml-stylesheet href='s'?>"
         "<urlset><url><loc>\n /a \n</loc></url></urlset>trailing",
         "/a;"},
	{"<urlset><url><loc><![CDATA[/a?b&c]]></loc></url></urlset>", "/a?b&c;"},
	{"<urlset><url><loc>/c&#43;&#43;?a&amp;b</loc></url></urlset>", "/c++?a&b;"},
	{"<urlset><url><image:image><image:loc>/i</image:loc><loc>/j</loc></image:image>"
         "<xhtml:link href='/x'/><loc>/a</loc></url><loc>/k</loc></urlset>",
         "/a;"},
	{"<s:urlset xmlns:s='x'><s:url><s:loc>/a</s:loc></s:url></s:urlset>", "/a;"},
	{"<sitemapindex><sitemap><loc>/s</loc></sitemap></sitemapindex>", "sitemap /s;"},
	{"<rss><channel><link>/</link><item><link>/a</link></item></channel></rss>", "/a;"},
	{"<feed><link href='/'/><entry><link rel='edit' href='/e'/><link "
         "href='/a'/></entry></feed>",
         "/a;"},
};

START_TEST(every_form_is_read_plain_and_gzipped)
{
	for (size_t i = 0; i < COUNT_OF(sound); i++) {
		scratch_write("listing", sound[i].contents);
		ck_assert_str_eq(read_listing(), sound[i].found);
		write_gzipped(sound[i].contents);
		ck_assert_str_eq(read_listing(), sound[i].found);
	}
}
END_TEST

START_TEST(a_fault_is_named_and_what_precedes_it_is_kept)
{
	scratch_write("listing", "\n<urlset><url><loc>/a</loc></url>\n<url><loc>/b?c&d</loc>");
	expect_contains(read_listing(), "/a;error: line 3 is not valid XML");
	expect_contains(read_listing(), "&amp;");

	scratch_write("listing", "<urlset><url><loc>/a</loc></url><url><loc>/cut-o");
	expect_contains(read_listing(), "/a;error: line 1");

	scratch_write("listing", "<!DOCTYPE html><html><body>Not found</body></html>");
	expect_contains(read_listing(), "error: it begins with <html>");

	scratch_write_bytes("listing", TEXT("\xFF\xFE/\0a\0\n\0"));
	expect_contains(read_listing(), "save it as UTF-8");

	write_gzipped("/a\n/cut-off");
	ck_assert_int_eq(truncate("listing", (off_t)scratch_identity("listing").size_bytes - 9), 0);
	expect_contains(read_listing(), "/a;error: its gzip data is damaged");
}
END_TEST

START_TEST(xml_that_would_take_memory_is_refused)
{
	AUTO(buffer_free) struct buffer nested = {0};

	scratch_write("listing", "<!DOCTYPE urlset [<!ENTITY a 'aaaa'>]><urlset>&a;</urlset>");
	expect_contains(read_listing(), "error: it declares entities");

	scratch_write("listing", formatted("<urlset><!-- %*s --></urlset>", (int)(2 * MIB), ""));
	expect_contains(read_listing(), "error: a tag or a comment is over");

	for (int i = 0; i < 100; i++)
		buffer_add_string(&nested, "<urlset>");
	scratch_write("listing", nested.data);
	expect_contains(read_listing(), "error: its elements nest");
}
END_TEST

SUITE(every_form_is_read_plain_and_gzipped, a_fault_is_named_and_what_precedes_it_is_kept,
      xml_that_would_take_memory_is_refused)
