/* Spells a label in ASCII, fits it to the picture, and draws it. */

#include "vision/drawing/caption.h"

#include <string.h>

#include "vision/drawing/font.h"
#include "vision/drawing/palette.h"

enum { LONGEST_NAME = 28 };
enum { MARGIN = 2, PLATE_HEIGHT = MARGIN + ACL_FONT_HEIGHT + 1 }; /* in dots */
enum {
    FIRST_ACCENTED = 0xc0,
    FIRST_COMBINING = 0x300,
    LAST_COMBINING = 0x36f,
    REPLACEMENT = 0xfffd
};

/* The letters of Latin-1 and Latin Extended-A, without their accents. */
static const char unaccented[] =
    "AAAAAA?CEEEEIIIIDNOOOOOxOUUUUY?\?aaaaaa?ceeeeiiiidnooooo?ouuuuy?y"
    "AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIi?\?JjKkkLlLlLlL"
    "lLlNnNnNnnNnOoOoOo?\?RrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";

static const struct {
    uint16_t code;
    char letters[3];
} spellings[] = {
    {0xa0, " "},   {0xc6, "AE"},  {0xde, "Th"},  {0xdf, "ss"},  {0xe6, "ae"},  {0xfe, "th"},
    {0x132, "IJ"}, {0x133, "ij"}, {0x152, "OE"}, {0x153, "oe"}, {0x2013, "-"}, {0x2019, "'"},
};

static uint32_t next_character(const unsigned char **text)
{
    uint32_t code = *(*text)++;
    if (code < 0xc0)
        return code;
    code &= code >= 0xf0 ? 0x07 : code >= 0xe0 ? 0x0f : 0x1f;
    while ((**text & 0xc0) == 0x80)
        code = code << 6 | (*(*text)++ & 0x3f);
    return code < 0x80 ? REPLACEMENT : code; /* it was cut off */
}

/* Writes up to two letters. False if the font has nothing like the character. */
static bool spell_character(uint32_t code, char *letters)
{
    for (size_t i = 0; i < ACL_COUNT(spellings); i++)
        if (spellings[i].code == code) {
            memcpy(letters, spellings[i].letters, 2);
            return true;
        }
    if (code >= FIRST_COMBINING && code <= LAST_COMBINING)
        return true;
    if (code <= '~')
        *letters = (char)ACL_MAX(code, ' ');
    else if (code - FIRST_ACCENTED < sizeof unaccented - 1)
        *letters = unaccented[code - FIRST_ACCENTED];
    else
        *letters = '?';
    return *letters != '?' || code == '?';
}

/* A class's number says more than a row of question marks. */
static const char *spell_name(acl_arena *arena, size_t class_index, const char *label)
{
    char *name = acl_allocate(arena, LONGEST_NAME + 3, 1);
    int spelt = 0, lost = 0;
    const unsigned char *rest = (const unsigned char *)(label ? label : "");
    while (*rest && strlen(name) <= LONGEST_NAME) {
        char *end = name + strlen(name);
        if (spell_character(next_character(&rest), end))
            spelt += *end > ' ';
        else
            lost++;
    }
    return spelt > lost ? name : acl_format(arena, "class %zu", class_index);
}

acl_caption acl_caption_of(const acl_canvas *canvas, size_t class_index, const char *label,
                           const char *figure)
{
    const char *name = spell_name(canvas->arena, class_index, label);
    int scale = acl_canvas_scale(canvas), whole = (int)strlen(name);
    for (int length = ACL_MIN(whole, LONGEST_NAME); length >= 0; length--) {
        const char *joint = length == whole ? "  " : length ? "...  " : "";
        const char *text = acl_format(canvas->arena, "%.*s%s%s", length, name, joint, figure);
        acl_caption caption = {text, (acl_font_width(text) + 2 * MARGIN) * scale,
                               PLATE_HEIGHT * scale};
        if (caption.width <= canvas->width && caption.height <= canvas->height)
            return caption;
    }
    return (acl_caption){""};
}

void acl_caption_draw(const acl_canvas *canvas, const acl_caption *caption, acl_rectangle plate,
                      acl_rgb color)
{
    int scale = acl_canvas_scale(canvas);
    acl_canvas_fill(canvas, plate, color);
    acl_font_write(canvas, plate.left + MARGIN * scale, plate.top + MARGIN * scale, scale,
                   caption->text, acl_ink_on(color));
}
