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

void answer_depend_on_theme(struct answer *answer)
{
	if (answer->theme->standing == THEME_UNRECORDED)
		answer_limit_life(answer, LIFE_PROVISIONAL);
	if (answer->theme->standing == THEME_SUPERSEDED)
		answer_limit_life(answer, LIFE_SHORT);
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
	if (answer->theme->standing == THEME_BROKEN) {
		*answer->error = answer->theme->fault;
		return false;
	}
	answer_depend_on_theme(answer);
	answer->status = status;
	answer->type = MEDIA_HTML;
	return templates_render(answer->theme->templates, answer->view->settings, template, data,
	                        &answer->body, answer->error);
}

bool answer_page(struct answer *answer, const char *path, const char *template, json_t *data)
{
	if (strcmp(path, answer->path) != 0)
		return answer_redirect(answer, path);
	json_object_set_new(data, "url", data_url(path));
	return render(answer, 200, template, data);
}

/* A post needs its CSS and its images long before a million others are indexed. */
static bool answer_early(struct answer *answer)
{
	if (!answer_document(answer) || (!answer->status && !answer_asset(answer)))
		return false;
	if (answer->status)
		return true;
	answer_limit_life(answer, LIFE_PROVISIONAL);
	return answer_file(answer);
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
		return answer_early(answer);
	for (size_t i = 0; i < COUNT_OF(steps) && !answer->status; i++)
		if (!steps[i](answer))
			return false;
	if (answer->status)
		return true;

	json_auto_t *data = json_object();

	answer_limit_life(answer, LIFE_SHORT);
	return render(answer, 404, "404", data);
}
