/* Writes the site that scenarios share. */
#include "tests/support/site.h"

void site_write_post(const char *slug, const char *title, int day, const char *tags)
{
	scratch_write("post.new",
	              formatted("---\ntitle: %s\ndate: 2020-01-%02d\ntags: [%s]\n---\nText.\n",
	                        title, day, tags));
	shell("mkdir -p posts && mv post.new 'posts/%s.md'", slug);
}

void site_write(void)
{
	scratch_write("theme/list.mustache", "{{#posts}}{{title}},{{/posts}}");
	scratch_write("theme/home.mustache", "home:{{>list}}");
	scratch_write("theme/tag.mustache", "{{tag}}:{{>list}}");
	scratch_write("theme/post.mustache", "post:{{title}}");
	scratch_write("theme/page.mustache", "page:{{title}}");
	scratch_write("theme/404.mustache", "missing");
	scratch_write("pages/about.md", "# About\n");
	site_write_post("rye", "Rye", 1, "bread");
	site_write_post("spelt", "Spelt", 2, "bread");
	site_write_post("scone", "Scone", 3, "cake");
}

struct server *site_start(void)
{
	site_write();

	struct server *server = server_start(SITE_SETTINGS);

	expect_status(server, "/robots.txt", 200);
	return server;
}
