/* The font's glyphs, and the strokes that join their dots so that they stay smooth when large. */

#include "vision/drawing/font.h"

#include <math.h>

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
