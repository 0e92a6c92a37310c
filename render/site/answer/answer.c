/* The order of the steps, and what they have in common. */
#include "render/site/answer/answer.h"

#include "core/http/media.h"
#include "core/key.h"
#include "render/site/answer/data.h"
#include "render/site/cache_tags.h"

void answer_free(struct answer *answer)
{
	buffer_free(&answer->location);
	buffer_free(&answer->body);
	fd_close(&answer->file_fd);
	list_free(&answer->tags);
}

void answer_tag(struct answer *answer, const char *tag)
{
	list_add_unique(&answer->tags, text_of(tag));
}

void answer_tag_content(struct answer *answer, enum content_kind kind, const char *name)
{
	AUTO(pointer_free) char *tag = cache_tag_of_content(kind, name);

	answer_tag(answer, tag);
}

void answer_limit_life(struct answer *answer, enum life life)
{
	answer->life = MAX(answer->life, life);
}

bool answer_redirect(struct answer *answer, const char *path)
{
	answer->status = 301;
	answer->type = MEDIA_TEXT;
	key_from_file(text_of(path), &answer->location);
	answer_limit_life(answer, LIFE_SHORT);
	return true;
}

static bool render(struct answer *answer, unsigned status, const char *template, json_t *data)
{
	answer->status = status;
	answer->type = MEDIA_HTML;
	return templates_render(answer->templates, answer->view->settings, template, data,
	                        &answer->body, answer->error);
}

bool answer_page(struct answer *answer, const char *path, const char *template, json_t *data)
{
	if (strcmp(path, answer->path) != 0)
		return answer_redirect(answer, path);
	json_object_set_new(data, "url", data_url(path));
	return render(answer, 200, template, data);
}

bool answer_build(struct answer *answer, bool index_complete)
{
	/* A file in static/ may replace the feed or robots.txt, but no post or listing. */
	static answer_step *const steps[] = {
		answer_listing, answer_document, answer_asset,  answer_file,
		answer_feed,    answer_sitemap,  answer_robots,
	};

	answer_tag(answer, TAG_SITE);
	if (!index_complete)
		return answer_document(answer);
	for (size_t i = 0; i < COUNT_OF(steps) && !answer->status; i++)
		if (!steps[i](answer))
			return false;
	if (answer->status)
		return true;

	json_auto_t *data = json_object();

	answer_limit_life(answer, LIFE_SHORT);
	return render(answer, 404, "404", data);
}
