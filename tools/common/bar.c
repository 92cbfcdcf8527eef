/* Draws over the last line of a terminal. */

#include "tools/common/bar.h"

#include "tools/common/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80 };

bool cli_can_draw_bar(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* A line that wrapped could not be drawn over. */
void cli_draw_bar(double share, const char *text)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 1 <= share * BAR_WIDTH ? '#' : '.';
    char *line = share < 0 ? cli_format("%s", text) : cli_format("[%s] %s", bar, text);
    fprintf(stderr, "\r%.*s\033[K", (size.ws_col ? size.ws_col : USUAL_COLUMNS) - 1, line);
    free(line);
}

void cli_clear_bar(void)
{
    fputs("\r\033[K", stderr);
}
