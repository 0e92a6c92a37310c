/* A small site in the scratch directory, whose pages are short enough to compare whole. */
#pragma once

#include "tests/support/scenario.h"

#define SITE_SETTINGS "site: .\nposts-per-page: 2\ntitle: Bakery\n"

/*
 * The posts rye and spelt (tagged bread) and scone (cake), newest last, and the page about. A post
 * reads "post:TITLE", and a listing "home:TITLE,TITLE," or "TAG:TITLE,".
 */
void site_write(void);

/* Replaces posts/SLUG.md in one step. The day is one of January 2020. */
void site_write_post(const char *slug, const char *title, int day, const char *tags);

/* Writes the site, starts a server, and waits for the index. */
struct server *site_start(void);

#define await_body(server, path, text) eventually(strcmp(fetch(server, path)->body, text) == 0)
#define await_status(server, path, code) eventually(fetch(server, path)->status == (code))
