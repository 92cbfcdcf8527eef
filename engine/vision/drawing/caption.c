/* Draws text: the font's glyphs, the strokes that join their dots so that they stay smooth when
 * large, and labels spelt in ASCII and shortened to fit the picture. */

#include "vision/drawing/caption.h"

#include <math.h>
#include <string.h>

#include "base/unicode.h"

enum { WIDEST = 5, PITCH = 7, GLYPHS_IN_A_STRIP = 12, SPACE_WIDTH = 2 };

/* ASCII from the space on, in strips. Each glyph starts at the left of its place. */
static const char strips[][GLYPHS_IN_A_STRIP * PITCH] = {
    /* space  !      "      #      $      %      &      '      (      )      *      + */
    "       #      # #     # #     #    ##  #   ##    #        #    #                  ",
    "       #      # #     # #    ####  ##  #  #  #   #       #      #     # #      #  ",
    "       #             #####  # #       #   #  #          #        #     #       #  ",
    "       #              # #    ###     #     ##           #        #    # #    #####",
    "       #             #####    # #   #     # # #         #        #             #  ",
    "                      # #   ####   #  ##  #  #          #        #             #  ",
    "       #              # #     #    #  ##   ## #          #      #                 ",
    "                                                          #    #                  ",
    "                                                                                  ",
    /* ,      -      .      /      0      1      2      3      4      5      6      7 */
    "                        #    ##      #     ###    ###      #   #####   ###   #####",
    "                        #   #  #    ##    #   #  #   #    ##   #      #          #",
    "                       #    #  #   # #        #      #   # #   ####   #         # ",
    "       ####            #    #  #     #       #     ##   #  #       #  ####      # ",
    "                      #     #  #     #      #        #  #####      #  #   #    #  ",
    " #                    #     #  #     #     #     #   #     #   #   #  #   #    #  ",
    " #            #      #       ##      #    #####   ###      #    ###    ###     #  ",
    "#                    #                                                            ",
    "                                                                                  ",
    /* 8      9      :      ;      <      =      >      ?      @      A      B      C */
    " ###    ###                                       ###    ###     #    ####    ### ",
    "#   #  #   #                  #           #      #   #  #   #   # #   #   #  #   #",
    "#   #  #   #  #       #      #     ####    #         #  # ###  #   #  #   #  #    ",
    " ###    ####                #               #       #   # # #  #   #  ####   #    ",
    "#   #      #                 #     ####    #       #    # ###  #####  #   #  #    ",
    "#   #      #          #       #           #             #      #   #  #   #  #   #",
    " ###    ###   #       #                            #     ###   #   #  ####    ### ",
    "                     #                                                            ",
    "                                                                                  ",
    /* D      E      F      G      H      I      J      K      L      M      N      O */
    "####   #####  #####   ###   #   #  ###       #   #   #  #      #   #  #   #   ### ",
    "#   #  #      #      #   #  #   #   #        #   #  #   #      ## ##  #   #  #   #",
    "#   #  #      #      #      #   #   #        #   # #    #      # # #  ##  #  #   #",
    "#   #  ####   ####   #  ##  #####   #        #   ##     #      # # #  # # #  #   #",
    "#   #  #      #      #   #  #   #   #        #   # #    #      #   #  #  ##  #   #",
    "#   #  #      #      #   #  #   #   #     #  #   #  #   #      #   #  #   #  #   #",
    "####   #####  #       ###   #   #  ###     ##    #   #  ####   #   #  #   #   ### ",
    "                                                                                  ",
    "                                                                                  ",
    /* P      Q      R      S      T      U      V      W      X      Y      Z      [ */
    "####    ###   ####    ###   #####  #   #  #   #  #   #  #   #  #   #  #####  ##   ",
    "#   #  #   #  #   #  #   #    #    #   #  #   #  #   #  #   #  #   #      #  #    ",
    "#   #  #   #  #   #  #        #    #   #  #   #  #   #   # #    # #      #   #    ",
    "####   #   #  ####    ###     #    #   #  #   #  # # #    #      #      #    #    ",
    "#      #   #  #  #       #    #    #   #   # #   # # #   # #     #     #     #    ",
    "#      # # #  #   #  #   #    #    #   #   # #   # # #  #   #    #    #      #    ",
    "#       ###   #   #   ###     #     ###     #     # #   #   #    #    #####  #    ",
    "           #                                                                 ##   ",
    "                                                                                  ",
    /* \      ]      ^      _      `      a      b      c      d      e      f      g */
    "#      ##       #           #             #                 #           ##        ",
    "#       #      # #           #            #                 #          #          ",
    " #      #     #   #                 ###   ####    ###    ####   ###   ####    ####",
    " #      #                              #  #   #  #      #   #  #   #   #     #   #",
    "  #     #                           ####  #   #  #      #   #  #####   #     #   #",
    "  #     #                          #   #  #   #  #      #   #  #       #     #   #",
    "   #    #                           ####  ####    ###    ####   ###    #      ####",
    "   #   ##            #####                                                       #",
    "                                                                              ### ",
    /* h      i      j      k      l      m      n      o      p      q      r      s */
    "#      #        #    #      #                                                     ",
    "#                    #      #                                                     ",
    "####   #        #    #  #   #      ####   ####    ###   ####    ####  # ##    ####",
    "#   #  #        #    # #    #      # # #  #   #  #   #  #   #  #   #  ##     #    ",
    "#   #  #        #    ##     #      # # #  #   #  #   #  #   #  #   #  #       ### ",
    "#   #  #        #    # #    #      # # #  #   #  #   #  #   #  #   #  #          #",
    "#   #  #        #    #  #    #     # # #  #   #   ###   ####    ####  #      #### ",
    "                #                                       #          #              ",
    "              ##                                        #          #              ",
    /* t      u      v      w      x      y      z      {      |      }      ~ */
    " #                                                 #    #      #                  ",
    " #                                                #     #       #                 ",
    "####   #   #  #   #  #   #  #   #  #   #  #####   #     #       #      #          ",
    " #     #   #  #   #  #   #   # #   #   #     #   #      #        #    # # #       ",
    " #     #   #  #   #  # # #    #    #   #    #     #     #       #        #        ",
    " #     #   #   # #   # # #   # #   #   #   #      #     #       #                 ",
    "  ##    ####    #     # #   #   #   ####  #####    #    #      #                  ",
    "                                       #                #                         ",
    "                                    ###                                           ",
};

static bool has_dot(char character, int x, int y)
{
    if (x < 0 || y < 0 || x >= WIDEST || y >= ACL_FONT_HEIGHT)
        return false;
    int glyph = (character >= ' ' && character <= '~' ? character : '?') - ' ';
    const char *row = strips[glyph / GLYPHS_IN_A_STRIP * ACL_FONT_HEIGHT + y];
    return row[glyph % GLYPHS_IN_A_STRIP * PITCH + x] == '#';
}

static int glyph_width(char character)
{
    for (int x = WIDEST - 1; x >= 0; x--)
        for (int y = 0; y < ACL_FONT_HEIGHT; y++)
            if (has_dot(character, x, y))
                return x + 1;
    return SPACE_WIDTH;
}

int acl_font_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += glyph_width(*text) + (text[1] != 0);
    return width;
}

/* A stroke leads to each neighbour, but it does not cut a corner that has a dot of its own. */
static bool has_stroke(char character, int x, int y, int across, int down)
{
    bool cuts_corner =
        across && down && (has_dot(character, x + across, y) || has_dot(character, x, y + down));
    return has_dot(character, x + across, y + down) && !cuts_corner;
}

/* From (x, y) to the nearest point of the line from the origin to (across, down). */
static float distance_to_stroke(float x, float y, float across, float down)
{
    float along = (x * across + y * down) / fmaxf(across * across + down * down, 1);
    along = fminf(fmaxf(along, 0), 1);
    return hypotf(x - along * across, y - along * down);
}

/* In dots, whose centres are at whole numbers. Only the four dots around the point are near. */
static float distance_to_glyph(char character, float x, float y)
{
    float least = INFINITY;
    for (int corner = 0; corner < 4; corner++) {
        int dot_x = (int)floorf(x) + corner % 2, dot_y = (int)floorf(y) + corner / 2;
        if (!has_dot(character, dot_x, dot_y))
            continue;
        for (int down = -1; down <= 1; down++)
            for (int across = -1; across <= 1; across++)
                if (has_stroke(character, dot_x, dot_y, across, down))
                    least = fminf(least, distance_to_stroke(x - (float)dot_x, y - (float)dot_y,
                                                            (float)across, (float)down));
    }
    return least;
}

/* Strokes are one dot thick, and their edges fade over one pixel. */
static int opacity_at(char character, int x, int y, float scale)
{
    float distance = distance_to_glyph(character, ((float)x + 0.5F) / scale - 0.5F,
                                       ((float)y + 0.5F) / scale - 0.5F);
    float cover = (0.5F - distance) * scale + 0.5F;
    return (int)lroundf(ACL_OPAQUE * fminf(fmaxf(cover, 0), 1));
}

void acl_font_write(const acl_canvas *canvas, int left, int top, int scale, const char *text,
                    acl_rgb color)
{
    for (; *text; text++) {
        int width = glyph_width(*text) * scale;
        for (int y = 0; y < ACL_FONT_HEIGHT * scale; y++)
            for (int x = 0; x < width; x++)
                acl_canvas_blend(canvas, left + x, top + y, color,
                                 opacity_at(*text, x, y, (float)scale));
        left += width + scale;
    }
}

/* ---- Captions -------------------------------------------------------------------------------- */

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

static uint32_t next_character(const char **text)
{
    uint32_t code;
    const size_t length = acl_utf8_decode(*text, strnlen(*text, 4), &code);
    *text += ACL_MAX(length, 1);
    while (!length && (**text & 0xc0) == 0x80) /* one that was cut off counts once */
        ++*text;
    return length ? code : REPLACEMENT;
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
    const char *rest = label ? label : "";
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
        const char *separator = length == whole ? "  " : length ? "...  " : "";
        const char *text = acl_format(canvas->arena, "%.*s%s%s", length, name, separator, figure);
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
