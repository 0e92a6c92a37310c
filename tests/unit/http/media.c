/* Media types by extension, and the choice of a coding. */
#include "core/http/media.h"

#include "tests/support/lines.h"
#include "tests/support/suite.h"

START_TEST(the_last_extension_gives_the_type)
{
	static const struct {
		const char *path;
		const char *type;
	} rows[] = {
		{"/a.7z", "application/x-7z-compressed"},
		{"/a.zst", "application/zstd"},
		{"/INDEX.HTML", MEDIA_HTML},
		{"/app.min.mjs", "text/javascript; charset=utf-8"},
		{"/a.wasm", "application/wasm"},
		{"/site.webmanifest", "application/manifest+json"},
		{"/a.avif", "image/avif"},
		{"/a.woff2", "font/woff2"},
		{"/a.webmanifests", NULL},
		{"/three.js/", NULL},
		{"/three.js/docs", NULL},
		{"/a.", NULL},
		{"", NULL},
	};

	EACH_ROW(row, rows)
	ck_assert_pstr_eq(media_type_of(text_of(row->path)), row->type);
}
END_TEST

START_TEST(types_are_classed_whatever_their_case_and_parameters)
{
	static const struct {
		const char *type;
		bool html, page, compresses;
	} rows[] = {
		{"Text/HTML ; charset=UTF-8", true, true, true},
		{"application/xhtml+xml", true, true, true},
		{"application/rss+xml; charset=UTF-8", false, true, true},
		{"text/xml", false, true, true},
		{"image/svg+xml", false, false, true},
		{"application/ld+json", false, false, true},
		{"application/wasm", false, false, true},
		{"application/notxml", false, false, false},
		{"font/woff2", false, false, false},
		{NULL, false, false, false},
	};

	EACH_ROW(row, rows)
	ck_assert_msg(media_is_html(row->type) == row->html &&
	                      media_is_page(row->type) == row->page &&
	                      media_compresses(row->type) == row->compresses,
	              "%s", text_of(row->type).data);
}
END_TEST

START_TEST(the_weightiest_coding_wins)
{
	static const struct {
		const char *accepted;
		const char *chosen;
	} rows[] = {
		{"", "identity"},
		{"gzip, deflate, br, zstd", "br"},
		{"GZIP", "gzip"},
		{"x-gzip", "gzip"},
		{"br;q=0, gzip", "gzip"},
		{"br ; Q=0.000", "identity"},
		{"br;q=0.001", "br"},
		{"br;q=0.45, gzip;q=0.5", "gzip"},
		{"br;q=0.5, gzip;q=0.50", "br"},
		{"identity, gzip;q=0.5", "identity"},
		{"*", "br"},
		{"*, br;q=0", "gzip"},
		{"*;q=0", "identity"},
		{"brotli, gzipped", "identity"},
	};

	EACH_ROW(row, rows)
	{
		const char *chosen = encoding_name(encoding_choose(text_of(row->accepted)));

		ck_assert_msg(strcmp(chosen, row->chosen) == 0, "%s chose %s", row->accepted,
		              chosen);
	}
}
END_TEST

SUITE(the_last_extension_gives_the_type, types_are_classed_whatever_their_case_and_parameters,
      the_weightiest_coding_wins)
